use std::collections::BTreeSet;

use safetensors::tensor::SafeTensors;
use sha2::{Digest, Sha256};

use super::header::FORMAT;
use super::{Card, Domain, Envelope, Header, Refit, Release, SetLimits, StackLimits, tensors};
use crate::flow::{Bound, Flow};
use crate::network::{Architecture, Network, Trunk, Whitening};
use crate::observation::Layout;
use crate::parameters::Parameter;

/// The one metadata key. With a single key, equal models are equal bytes.
const KEY: &str = "reionflow";
pub const MAX_MODEL_BYTES: u64 = 256 << 20;
const MAX_HEADER_BYTES: usize = 1 << 20;
/// A model, its base, and that one's base.
const MAX_CHAIN: usize = 3;

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("this is a web page, not a model file; use the address of the file itself, such as a “raw” link")]
    WebPage,
    #[error("the file is over 256 MiB, the limit for a model")]
    TooLarge,
    #[error("this is not a model file, or it is cut short ({0})")]
    Container(String),
    #[error("the model is in format {0}, and this release reads up to {FORMAT}; update reionflow")]
    Newer(u64),
    #[error("the model's description is damaged: {0}")]
    Header(String),
    #[error("the model's tensor {0} is missing, misshapen or not finite")]
    Tensor(String),
    #[error("the model is a recalibration, and its base (SHA-256 {0}) was not found; put the base's file beside it")]
    Base(String),
}

/// A model, on the CPU.
#[derive(Clone, Debug)]
pub struct Model {
    pub header: Header,
    pub network: Network,
    pub flow: Option<Flow>,
    /// One for each of the header's.
    pub refits: Vec<Refit>,
    /// Whitens the trunk's features, averaged over positions, as they were on the training maps.
    pub features: Whitening,
    /// The hash of the file that it was read from. It is empty for a model that has no file yet.
    pub sha256: String,
    /// The names of the tensors that its base holds for it.
    inherited: BTreeSet<String>,
}

pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

impl Header {
    /// The header of a model's file, in today's format.
    pub fn of_file(bytes: &[u8]) -> Result<Self, ModelError> {
        let (_, contents) = SafeTensors::read_metadata(bytes).map_err(|error| {
            let start = String::from_utf8_lossy(&bytes[..bytes.len().min(512)]);
            let is_page = start.trim_start_matches('\u{feff}').trim_start().starts_with('<') && !start.contains('\0');
            if is_page { ModelError::WebPage } else { ModelError::Container(error.to_string()) }
        })?;
        let text = contents.metadata().as_ref().and_then(|entries| entries.get(KEY));
        let text = text.ok_or_else(|| ModelError::Container(format!("it has no \"{KEY}\" metadata")))?;
        if text.len() > MAX_HEADER_BYTES {
            return Err(ModelError::Header("it is over 1 MiB".into()));
        }
        let damaged = |error: serde_json::Error| ModelError::Header(error.to_string());
        let json: serde_json::Value = serde_json::from_str(text).map_err(damaged)?;
        if let Some(format) = json["format"].as_u64().filter(|&format| format > FORMAT) {
            return Err(ModelError::Newer(format));
        }
        let mut header: Self = serde_json::from_value(json).map_err(damaged)?;
        header.migrate();
        header.check().map_err(|rule| ModelError::Header(rule.into()))?;
        Ok(header)
    }
}

impl Model {
    /// A model without a flow, which accepts any content until its checks are fitted.
    pub fn new(
        network: Network,
        architecture: Architecture,
        input: Layout,
        domain: Domain,
        parameters: Vec<Parameter>,
    ) -> Self {
        let features = Whitening::identity(architecture.features(&input)[1]);
        let envelope = match architecture {
            Architecture::Stack { .. } => Envelope::Stack(StackLimits::OPEN),
            Architecture::Set(_) => Envelope::Set(SetLimits::OPEN),
        };
        let (name, card) = (String::new(), Card::default());
        let header = Header {
            format: FORMAT,
            name,
            parameters,
            assumed: Vec::new(),
            input,
            domain,
            architecture,
            flow: None,
            bound: Bound::Probit,
            refits: Vec::new(),
            base: None,
            envelope,
            card,
        };
        Self {
            header,
            network,
            flow: None,
            refits: Vec::new(),
            features,
            sha256: String::new(),
            inherited: BTreeSet::new(),
        }
    }

    /// Reads a file. If it is a recalibration, its bases are those among `others` with the right hashes.
    pub fn from_bytes<B: AsRef<[u8]>>(
        bytes: &[u8],
        others: impl IntoIterator<Item = B> + Clone,
    ) -> Result<Self, ModelError> {
        let header = Header::of_file(bytes)?;
        let (mut bases, mut wanted) = (Vec::new(), header.base.clone());
        while let Some(hash) = wanted {
            if bases.len() + 1 == MAX_CHAIN {
                return Err(ModelError::Header("its chain of bases is too long".into()));
            }
            let base = others
                .clone()
                .into_iter()
                .find(|other| sha256(other.as_ref()) == hash)
                .ok_or(ModelError::Base(hash))?;
            wanted = Header::of_file(base.as_ref())?.base;
            bases.push(base);
        }
        let files = [bytes].into_iter().chain(bases.iter().map(AsRef::as_ref)).map(SafeTensors::deserialize);
        let files = files.collect::<Result<Vec<_>, _>>().map_err(|error| ModelError::Container(error.to_string()))?;
        let inherited = files[1..].iter().flat_map(SafeTensors::names).filter(|name| files[0].tensor(name).is_err());

        let (dimension, channels) = (header.head_dimension(), header.row_parts()[1]);
        let Network { trunk, head } = Network::new(&header.architecture, &header.input, dimension, 0);
        let refit = |(index, (shape, dimension))| {
            tensors::load(Some(&format!("refits.{index}")), Refit::new(shape, channels, dimension, 0), &files)
        };
        let load = || {
            Ok(Self {
                network: Network {
                    trunk: match trunk {
                        Trunk::Stack(template) => Trunk::Stack(tensors::load(None, template, &files)?),
                        Trunk::Set(template) => Trunk::Set(tensors::load(None, template, &files)?),
                    },
                    head: tensors::load(Some("head"), head, &files)?,
                },
                flow: (header.flow.map(|shape| tensors::load(Some("flow"), Flow::new(shape, dimension, 0), &files)))
                    .transpose()?,
                refits: header
                    .refits
                    .iter()
                    .zip(header.refit_dimensions())
                    .enumerate()
                    .map(refit)
                    .collect::<Result<_, _>>()?,
                features: tensors::load(Some("features"), Whitening::identity(channels), &files)?,
                sha256: sha256(bytes),
                inherited: inherited.map(Into::into).collect(),
                header: header.clone(),
            })
        };
        load().map_err(ModelError::Tensor)
    }

    fn entries(&self) -> Vec<tensors::Entry> {
        let mut entries = match &self.network.trunk {
            Trunk::Stack(trunk) => tensors::save(None, trunk),
            Trunk::Set(trunk) => tensors::save(None, trunk),
        };
        entries.extend(tensors::save(Some("features"), &self.features));
        entries.extend(tensors::save(Some("head"), &self.network.head));
        entries.extend(self.flow.iter().flat_map(|flow| tensors::save(Some("flow"), flow)));
        entries.extend(
            self.refits
                .iter()
                .enumerate()
                .flat_map(|(i, refit)| tensors::save_coarsely(&format!("refits.{i}"), refit, 127)),
        );
        entries
    }

    /// The same model as the start of a new file, which names this one's as its base. A user's own recalibration
    /// is carried along instead, so that the new file needs no more bases than it did.
    #[must_use]
    pub fn sequel(&self) -> Self {
        let mut model = Self { sha256: String::new(), ..self.clone() };
        if !self.sha256.is_empty() && (self.header.base.is_none() || Release::with_hash(&self.sha256).is_some()) {
            model.header.base = Some(self.sha256.clone());
            model.inherited = self.entries().into_iter().map(|entry| entry.name).collect();
        }
        model
    }

    /// A `sequel` whose file will hold a head of its own.
    #[must_use]
    pub fn sequel_with_head(&self) -> Self {
        let mut model = self.sequel();
        model.inherited.retain(|name| !name.starts_with("head."));
        model
    }

    /// Gives a new model its name and its card. The card keeps the data that its base learnt from.
    pub fn sign(&mut self, name: &str, mut card: Card) {
        if !self.header.card.data.is_null() {
            card.data["base"] = self.header.card.data.take();
        }
        let name = name.replace(char::is_control, " ");
        (self.header.name, self.header.card) = (name[..name.floor_char_boundary(255)].into(), card);
    }

    /// The file. A model with a base leaves out the tensors that it has from there.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut entries = self.entries();
        entries.retain(|entry| self.header.base.is_none() || !self.inherited.contains(&entry.name));
        let views = entries.iter().map(tensors::Entry::view);
        let header = Header { format: self.header.least_format(), ..self.header.clone() };
        let header = serde_json::to_string(&header).expect("plain data serialise");
        safetensors::serialize(views, Some([(KEY.to_owned(), header)].into())).expect("tensors serialise")
    }

    pub fn dimension(&self) -> usize {
        self.header.parameters.len()
    }
}
