use safetensors::tensor::{SafeTensors, TensorView};
use sha2::{Digest, Sha256};

use super::header::FORMAT;
use super::{Card, Domain, Envelope, Header, SetLimits, StackLimits, tensors};
use crate::flow::Flow;
use crate::network::{Architecture, Network, Trunk, Whitening};
use crate::observation::Layout;
use crate::parameters::Parameter;

/// The one metadata key. With a single key, equal models are equal bytes.
const KEY: &str = "reionflow";

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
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
    /// Whitens the trunk's features, averaged over positions, as they were on the training maps.
    pub features: Whitening,
    /// The hash of the file that it was read from. It is empty for a model that has no file yet.
    pub sha256: String,
}

pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

fn read_header(bytes: &[u8]) -> Result<Header, ModelError> {
    let (_, contents) = SafeTensors::read_metadata(bytes).map_err(|error| ModelError::Container(error.to_string()))?;
    let text = contents.metadata().as_ref().and_then(|entries| entries.get(KEY));
    let text = text.ok_or_else(|| ModelError::Container(format!("it has no \"{KEY}\" metadata")))?;
    let damaged = |error: serde_json::Error| ModelError::Header(error.to_string());
    let json: serde_json::Value = serde_json::from_str(text).map_err(damaged)?;
    if let Some(format) = json["format"].as_u64().filter(|&format| format > FORMAT) {
        return Err(ModelError::Newer(format));
    }
    let mut header: Header = serde_json::from_value(json).map_err(damaged)?;
    header.migrate();
    header.check().map_err(|rule| ModelError::Header(rule.into()))?;
    Ok(header)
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
            input,
            domain,
            architecture,
            flow: None,
            base: None,
            envelope,
            card,
        };
        Self { header, network, flow: None, features, sha256: String::new() }
    }

    /// Reads a file. If it is a recalibration, its base is the one among `others` with the right hash.
    pub fn from_bytes<B: AsRef<[u8]>>(bytes: &[u8], others: impl IntoIterator<Item = B>) -> Result<Self, ModelError> {
        let header = read_header(bytes)?;
        let find = |hash: &String| {
            others
                .into_iter()
                .find(|other| sha256(other.as_ref()) == *hash)
                .ok_or_else(|| ModelError::Base(hash.clone()))
        };
        let base = header.base.as_ref().map(find).transpose()?;
        let open = |bytes| SafeTensors::deserialize(bytes).map_err(|error| ModelError::Container(error.to_string()));
        let (own, trunk) = (open(bytes)?, open(base.as_ref().map_or(bytes, AsRef::as_ref))?);

        let (dimension, channels) = (header.parameters.len(), header.architecture.features(&header.input)[1]);
        let Network { trunk: template, head } = Network::new(&header.architecture, &header.input, dimension, 0);
        let load = || {
            Ok(Self {
                network: Network {
                    trunk: match template {
                        Trunk::Stack(template) => Trunk::Stack(tensors::load(None, template, &trunk)?),
                        Trunk::Set(template) => Trunk::Set(tensors::load(None, template, &trunk)?),
                    },
                    head: tensors::load(Some("head"), head, &own)?,
                },
                flow: header
                    .flow
                    .map(|shape| tensors::load(Some("flow"), Flow::new(shape, dimension, 0), &own))
                    .transpose()?,
                features: tensors::load(Some("features"), Whitening::identity(channels), &trunk)?,
                sha256: sha256(bytes),
                header,
            })
        };
        load().map_err(ModelError::Tensor)
    }

    /// The file. A model with a base leaves the trunk out.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut entries = tensors::save(Some("head"), &self.network.head);
        entries.extend(self.flow.iter().flat_map(|flow| tensors::save(Some("flow"), flow)));
        if self.header.base.is_none() {
            entries.extend(match &self.network.trunk {
                Trunk::Stack(trunk) => tensors::save(None, trunk),
                Trunk::Set(trunk) => tensors::save(None, trunk),
            });
            entries.extend(tensors::save(Some("features"), &self.features));
        }
        let views = entries.iter().map(|entry| {
            (
                &entry.name,
                TensorView::new(entry.dtype, entry.shape.clone(), &entry.bytes).expect("the bytes fit the shape"),
            )
        });
        let header = serde_json::to_string(&self.header).expect("plain data serialise");
        safetensors::serialize(views, Some([(KEY.to_owned(), header)].into())).expect("tensors serialise")
    }

    pub fn dimension(&self) -> usize {
        self.header.parameters.len()
    }
}
