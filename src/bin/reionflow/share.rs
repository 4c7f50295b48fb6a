use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use reionflow::link::{Fragment, ModelLink, Portrait, check_address};
use reionflow::model::{Release, sha256};

use crate::files::print;
use crate::models;
use crate::options::Common;

#[derive(clap::Args)]
pub struct Options {
    /// A model, or a result as infer prints it with --json
    file: PathBuf,
    /// The address of a reionflow page
    #[arg(long, value_name = "URL", value_parser = parse_site)]
    site: String,
    /// Where the model's file is hosted. Without it, the model travels in the link
    #[arg(long, value_name = "URL", value_parser = check_address)]
    hosted_at: Option<String>,
}

fn parse_site(text: &str) -> Result<String> {
    ensure!(text.starts_with("https://") || text.starts_with("http://"), "an address starts with https:// or http://");
    Ok(text.split('#').next().unwrap_or(text).into())
}

fn fragment(Options { file, hosted_at, .. }: &Options) -> Result<Fragment> {
    let bytes = models::read(file)?;
    if let Ok(result) = serde_json::from_slice::<serde_json::Value>(&bytes) {
        let fragment = Fragment::parse(result["link"].as_str().unwrap_or_default());
        Portrait::of_link(fragment.get("result").context("this JSON has no \"link\"; run infer again")?)?;
        return Ok(fragment);
    }
    let base = models::parse(&bytes, file.parent())?.header.base;
    let stands = base.is_none_or(|base| Release::with_hash(&base).is_some());
    ensure!(
        stands,
        "its base is not a shipped model, so nobody else could open it; calibrate with --whole, and host that file"
    );
    let link = match hosted_at {
        Some(address) => ModelLink::Hosted { address: address.clone(), sha256: Some(sha256(&bytes)) },
        None => ModelLink::of_file(&bytes)
            .context("it is too large to travel in a link; host it, and give its address with --hosted-at")?,
    };
    Ok(link.write(Fragment::default()))
}

pub fn run(options: &Options, common: &Common) -> Result<()> {
    let fragment = fragment(options).with_context(|| format!("can't share {}", options.file.display()))?;
    let link = format!("{}{fragment}", options.site);
    print(if common.json { serde_json::json!({"link": link}).to_string() } else { link })
}
