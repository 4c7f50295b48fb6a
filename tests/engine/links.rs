//! Share links: their size, their accuracy, and what becomes of them in the mail.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use burn::tensor::Device;
use reionflow::export::latex_table;
use reionflow::formats::Source;
use reionflow::link::{Fragment, LinkError, ModelLink, Portrait, check_address};
use reionflow::model::{Check, Domain, Model, RELEASES};
use reionflow::network::{Architecture, Network, Runner};
use reionflow::numerics::random::{Key, Purpose};
use reionflow::observation::{Given, Layout};
use reionflow::parameters::Parameter;
use reionflow::plot::{HistoryPlot, Overlay};
use reionflow::posterior::{Inference, Provenance};

use crate::models::{example, file, shipped};
use crate::{fixture, read_json};

fn portrait(model: &Model, checks: Vec<Check>) -> Portrait {
    let source = Source::new(std::fs::File::open("www/examples/paper-table-6.npy").unwrap()).unwrap();
    let map = model.header.read(vec![(String::new(), source)], &Given::default()).unwrap().observation;
    let mut inference = Inference::new(model, 3, Some(32));
    inference.push(&pollster::block_on(Runner::new(&model.network, &map, &Device::flex()).outputs(3, 0..32)).unwrap());
    Portrait::new(&inference, Provenance::new("/home/someone/map.npy".into(), &map, checks), None)
}

fn value(portrait: &Portrait) -> String {
    Fragment::parse(portrait.report.link.as_ref().unwrap()).get("result").unwrap().into()
}

fn repacked(kind: &str, bytes: &[u8]) -> String {
    let mut packed = Vec::new();
    flate2::read::ZlibEncoder::new(bytes, flate2::Compression::fast()).read_to_end(&mut packed).unwrap();
    let text = URL_SAFE_NO_PAD.encode(packed);
    format!("{kind}.{}.{text}", text.len())
}

fn unpacked(value: &str) -> Vec<u8> {
    let (packed, mut bytes) = (URL_SAFE_NO_PAD.decode(value.rsplit('.').next().unwrap()).unwrap(), Vec::new());
    flate2::read::ZlibDecoder::new(&packed[..]).read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn a_result_fits_a_link_with_its_limits_its_hashes_and_its_failures() {
    let failed = Check::new("amplitude", false, "Too <b>bright</b>".into(), "Is it in mK?");
    let sixteen: Vec<Parameter> =
        (0..16).map(|i| Parameter { name: format!("p{i}"), ..Parameter::general()[i % 4].clone() }).collect();
    let (architecture, layout) = (Architecture::of_the_paper(), Layout::of_the_paper());
    let untrained =
        Model::new(Network::new(&architecture, &layout, 16, 0), architecture, layout, Domain::default(), sixteen);
    for model in [shipped("general"), shipped("paper"), untrained] {
        let sent = portrait(&model, vec![failed.clone(), Check::new("grid", true, String::new(), "")]);
        let Portrait { report: got, parameters, .. } = Portrait::of_link(&value(&sent)).unwrap();
        println!("{}: {} characters", model.header.name, value(&sent).len());
        assert!(value(&sent).len() <= 3800 && parameters == sent.parameters && got.file == "map.npy");
        assert_eq!(
            (&got.model, got.seed, &got.map_sha256, &got.checks[..]),
            (&sent.report.model, 3, &example().sha256(), &[failed.clone()][..])
        );
        for (got, sent) in got.parameters.values().zip(sent.report.parameters.values()) {
            let limits = got.intervals.values().flatten().zip(sent.intervals.values().flatten());
            assert!(limits.map(|(a, b)| (a - b).abs()).fold(0.0, f64::max) < 1e-3 * sent.std);
        }
        assert_eq!(
            got.history.map(|history| history.tau.cells()),
            sent.report.history.map(|history| history.tau.cells())
        );
    }
}

#[test]
fn a_link_survives_the_mail_or_says_what_happened_to_it() {
    let sent = value(&portrait(&shipped("general"), Vec::new()));
    let folded: Vec<&str> = sent.as_bytes().chunks(70).map(|line| str::from_utf8(line).unwrap()).collect();
    for mailed in [format!("{sent})."), folded.join("%0D%0A%3E%20")] {
        let fragment = Fragment::parse(&format!("https://site.test/#result={mailed}&seed=4"));
        assert_eq!(
            Portrait::of_link(fragment.get("result").unwrap()).unwrap().corner,
            Portrait::of_link(&sent).unwrap().corner
        );
    }
    assert!((0..sent.len()).all(|end| matches!(Portrait::of_link(&sent[..end]), Err(LinkError::Cut))));
    let changed = format!("{}{}{}", &sent[..900], if &sent[900..901] == "A" { "B" } else { "A" }, &sent[901..]);
    assert!(matches!(Portrait::of_link(&changed), Err(LinkError::Damaged)));
    assert!(matches!(Portrait::of_link(&sent.replacen("r1", "r2", 1)), Err(LinkError::Newer)));
    assert!(matches!(Portrait::of_link(&repacked("r1", &vec![0; 1 << 24])), Err(LinkError::Swollen(_))));

    let model = |text: &str| ModelLink::read(&Fragment::parse(text));
    assert!(matches!(model(&format!("model={}", repacked("m1", &vec![0; 1 << 24]))), Err(LinkError::Swollen(_))));
    let hosted =
        ModelLink::Hosted { address: "https://a.test/m+1?x=1&y=%20".into(), sha256: Some(RELEASES[0].sha256.into()) };
    let text = hosted.write(Fragment::default()).to_string();
    assert_eq!(model(&text).unwrap(), hosted);
    assert!(
        [&text[..text.len() - 9], "model=m1", "model=m1.88.eN", "model=sha256:3a9"]
            .iter()
            .all(|cut| matches!(model(cut), Err(LinkError::Cut)))
    );
}

#[test]
fn only_https_and_loopback_addresses_are_taken() {
    for good in ["https://a.test/my model.safetensors", "http://localhost:8000/m", "http://127.0.0.1/m"] {
        assert_eq!(check_address(good).unwrap(), good.replace(' ', "%20"));
    }
    for bad in [
        "http://a.test/m",
        "http://localhost@a.test/",
        "http://localhost.a.test/",
        "file:///m",
        "javascript:1",
        "data:,a",
        "/m",
    ] {
        assert!(check_address(bad).is_err(), "{bad}");
    }
}

#[test]
fn a_forged_result_is_refused_or_drawn() {
    let (good, mut drawn) = (unpacked(&value(&portrait(&shipped("general"), Vec::new()))), 0);
    for case in 0..1500 {
        let (key, mut bytes) = (Key::new(case, Purpose::Spoiling), good.clone());
        (0..1 + key.below(0, 3) as u32).for_each(|i| {
            bytes[key.below(1 + i, good.len())] = [0, 0x7f, 0xff, key.bits(9) as u8][key.below(5 + i, 4)]
        });
        let Ok(Portrait { report, parameters, corner }) = Portrait::of_link(&repacked("r1", &bytes)) else { continue };
        let figures =
            [corner.to_svg(), Overlay(vec![(String::new(), corner)]).to_svg(), latex_table(&parameters, &report)];
        drawn += usize::from(
            figures
                .iter()
                .chain(&HistoryPlot::new(&report, None).map(|plot| plot.to_svg()))
                .all(|text| text.len() < 1 << 22),
        );
    }
    assert!((100..1400).contains(&drawn), "{drawn}");
}

#[test]
fn a_strangers_names_stay_text_in_figures_and_tables() {
    let mut model = shipped("general");
    model.header.parameters[0].label = "<script>&".into();
    (model.header.parameters[0].latex, model.header.parameters[1].latex) = (r"\input{a}".into(), "x$ & }".into());
    let Portrait { report, parameters, corner } = portrait(&model, Vec::new());
    assert!(corner.to_svg().contains("&lt;script&gt;&amp;"));
    let table = latex_table(&parameters, &report);
    assert!(
        [r"$\mathrm{sigma8}$", r"$\mathrm{omega\_m}$", r"$\log_{10} T_\mathrm{vir}$"]
            .iter()
            .all(|symbol| table.contains(symbol)),
        "{table}"
    );
}

/// `tests/fixtures/links.json` holds a link of each released format, with the means that it gave then. It only grows.
#[test]
fn released_links_still_open() {
    for (link, means) in read_json::<Vec<(String, Vec<f64>)>>(&fixture("links.json")) {
        let fragment = Fragment::parse(&link);
        let found = match (fragment.get("result"), ModelLink::read(&fragment).unwrap()) {
            (Some(result), _) => Portrait::of_link(result).unwrap(),
            (_, ModelLink::Inline(bytes)) => {
                portrait(&Model::from_bytes(&bytes, RELEASES.map(|each| file(each.name))).unwrap(), Vec::new())
            }
            _ => panic!("{link}"),
        };
        assert_eq!(found.parameters.len(), means.len());
        assert!(
            found
                .report
                .parameters
                .values()
                .zip(means)
                .all(|(found, mean)| (found.mean - mean).abs() < 0.01 * found.std)
        );
    }
}
