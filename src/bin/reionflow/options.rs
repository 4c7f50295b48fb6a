//! The options that commands share.

use anyhow::{Context, Result};
use burn::tensor::Device;
use reionflow::network::Network;
use reionflow::posterior::MAX_DRAWS;

#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// A shipped model (general, paper, paper-maf, paper-nvp, paper-flipout, paper-dropout), a model's file or address, or a share link
    #[arg(long, global = true, default_value = "auto", value_name = "MODEL")]
    pub model: String,
    /// The seed of every random number [default: 0]
    #[arg(long = "seed", global = true, value_name = "SEED")]
    pub given_seed: Option<u64>,
    /// auto passes over software adapters; gpu takes any adapter, or fails
    #[arg(long, global = true, default_value = "auto")]
    pub device: DeviceChoice,
    /// How many threads to use [default: one a core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum DeviceChoice {
    Auto,
    Cpu,
    Gpu,
}

#[derive(clap::Args)]
pub struct Draws {
    /// Make exactly N weight draws [default: until the posterior has settled]
    #[arg(long, value_name = "N", value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=MAX_DRAWS as u64))]
    pub draws: Option<usize>,
}

impl Common {
    pub fn seed(&self) -> u64 {
        self.given_seed.unwrap_or(0)
    }

    /// A network that doesn't suit a GPU runs on the CPU. Insisting on a GPU still fails if there is none.
    pub fn open_device(&self, network: &Network) -> Result<Device> {
        if network.suits_gpu() {
            return self.open_any_device();
        }
        if self.device == DeviceChoice::Gpu {
            self.open_any_device()?;
            eprintln!("this model's weight draws are too cheap to send to the GPU; the CPU makes them");
        }
        Ok(Device::flex())
    }

    pub fn open_any_device(&self) -> Result<Device> {
        #[cfg(feature = "gpu")]
        let open = || pollster::block_on(reionflow::network::open_gpu(self.device == DeviceChoice::Gpu));
        #[cfg(not(feature = "gpu"))]
        let open = || Err(reionflow::network::DeviceError("this build has no GPU support".into()));
        Ok(match self.device {
            DeviceChoice::Cpu => Device::flex(),
            DeviceChoice::Auto => open().unwrap_or_else(|_| Device::flex()),
            DeviceChoice::Gpu => open().context("there is no usable GPU; try --device cpu")?,
        })
    }
}
