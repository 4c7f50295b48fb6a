//! Launches the shaders on burn's wgpu backend.

use burn::backend::TensorMetadata;
use burn::backend::ops::FloatTensorOps;
use burn::backend::wgpu::{
    CubeBackend as Cube, CubeDim, CubeTensor, KernelSource, SourceKernel, SourceTemplate, into_contiguous,
};
use cubecl::prelude::{CubeCount, KernelId};
use cubecl::server::{Handle, KernelArguments};

use crate::kernels::LEAK;
use crate::kernels::ops::{Convolution, ConvolutionGradients, DropRate, Dropout, Inference};
use crate::kernels::padding::{resize, resize_kernels};
use crate::numerics::random::{CENTRE, Key, TAIL};

/// A shader with its sizes as constants. The number of examples is never among them, so a
/// batch of another size needs no new pipeline.
struct Shader {
    body: &'static str,
    constants: String,
}

impl KernelSource for Shader {
    fn source(&self) -> SourceTemplate {
        SourceTemplate::new(format!("{}{}", self.constants, self.body))
    }

    /// No two bodies have the same names among their constants.
    fn id(&self) -> KernelId {
        KernelId::new::<Self>().info(self.constants.clone())
    }

    fn lang(&self) -> &'static str {
        "wgsl"
    }
}

impl Shader {
    fn new(body: &'static str, sizes: &[(&str, usize)]) -> Self {
        Self { body, constants: sizes.iter().map(|(name, size)| format!("const {name} = {size}u;\n")).collect() }
    }

    fn with(self, name: &str, expression: String) -> Self {
        Self { constants: format!("{}const {name} = {expression};\n", self.constants), ..self }
    }

    /// Binds `inputs` and then a new tensor on the device of `like`, which it returns.
    fn launch<const D: usize>(
        self,
        groups: [usize; 3],
        inputs: Vec<Handle>,
        like: &CubeTensor,
        shape: [usize; D],
    ) -> CubeTensor {
        let handle = like.client.empty(4 * shape.iter().product::<usize>());
        let buffers = inputs.into_iter().chain([handle.clone()]);
        let arguments =
            buffers.fold(KernelArguments::new(), |arguments, buffer| arguments.with_buffer(buffer.binding()));
        let [x, y, z] = groups.map(|count| count as u32);
        // The size of a workgroup is the shader's own; burn only records this one.
        like.client.launch(
            Box::new(SourceKernel::new(self, CubeDim::new_1d(1))),
            CubeCount::Static(x, y, z),
            arguments,
        );
        CubeTensor::new_contiguous(like.client.clone(), like.device.clone(), shape.into(), handle, like.dtype)
    }
}

fn buffer(tensor: CubeTensor) -> Handle {
    into_contiguous(tensor).handle
}

/// Shaders take channels in fours.
fn image_buffer(images: CubeTensor) -> (Handle, usize) {
    let quads = images.shape()[3].div_ceil(4);
    (buffer(resize::<Cube>(images, 3, 4 * quads)), quads)
}

fn convolve(images: CubeTensor, kernels: CubeTensor, bias: Option<CubeTensor>, pool: bool) -> CubeTensor {
    let ([count, rows, columns, _], [examples, _, channels]) = (images.shape().dims(), kernels.shape().dims());
    let ((images, inputs), outputs, pool) = (image_buffer(images), channels.div_ceil(4), usize::from(pool));
    let sizes = [
        ("ROWS", rows),
        ("COLUMNS", columns),
        ("INPUTS", inputs),
        ("OUTPUTS", outputs),
        ("SHARED_IMAGE", (count < examples).into()),
        ("POOL", pool),
    ];
    let shader = Shader::new(include_str!("convolve.wgsl"), &sizes)
        .with("SLOPE", format!("{:?}", if bias.is_some() { LEAK } else { 1.0 }));
    let bias = bias.map_or_else(
        || kernels.client.create_from_slice(&vec![0; 16 * outputs]),
        |bias| buffer(resize::<Cube>(bias, 1, 4 * outputs)),
    );
    let buffers = vec![images, buffer(resize_kernels::<Cube>(kernels.clone(), 4 * inputs, 4 * outputs)), bias];
    let groups = [rows.div_ceil(16) * columns.div_ceil(16), outputs.div_ceil(8), examples];
    resize::<Cube>(
        shader.launch(groups, buffers, &kernels, [examples, rows >> pool, columns >> pool, 4 * outputs]),
        3,
        channels,
    )
}

fn key_buffer(keys: &[Key], like: &CubeTensor) -> Handle {
    let words: Vec<u8> = keys.iter().flat_map(|key| key.words()).flat_map(u32::to_le_bytes).collect();
    like.client.create_from_slice(&words)
}

fn drop_out(images: CubeTensor, keys: &[Key], rate: DropRate, bias: Option<CubeTensor>, pool: bool) -> CubeTensor {
    let ([count, rows, columns, channels], pool) = (images.shape().dims(), usize::from(pool));
    let sizes = [
        ("ROWS", rows),
        ("COLUMNS", columns),
        ("CHANNELS", channels),
        ("SHARED_IMAGE", (count < keys.len()).into()),
        ("POOL", pool),
        ("THRESHOLD", rate.threshold() as usize),
    ];
    let shader = Shader::new(concat!(include_str!("bits.wgsl"), include_str!("dropout.wgsl")), &sizes)
        .with("GAIN", format!("{:?}", rate.gain()))
        .with("SLOPE", format!("{:?}", if bias.is_some() { LEAK } else { 1.0 }));
    let bias = bias.map_or_else(|| images.client.create_from_slice(&vec![0; 4 * channels]), buffer);
    let (buffers, rows, columns) =
        (vec![buffer(images.clone()), key_buffer(keys, &images), bias], rows >> pool, columns >> pool);
    let groups = [(columns * channels).div_ceil(256), rows, keys.len()];
    shader.launch(groups, buffers, &images, [keys.len(), rows, columns, channels])
}

impl Dropout for Cube {
    fn drop_out(images: CubeTensor, keys: Vec<Key>, rate: DropRate) -> CubeTensor {
        drop_out(images, &keys, rate, None, false)
    }
}

impl Convolution for Cube {
    fn convolve(images: CubeTensor, kernels: CubeTensor) -> CubeTensor {
        convolve(images, kernels, None, false)
    }
}

impl ConvolutionGradients for Cube {
    fn image_gradient(output_gradient: CubeTensor, kernels: CubeTensor) -> CubeTensor {
        let [examples, rows, outputs] = kernels.shape().dims();
        let reversed = Self::float_flip(Self::float_reshape(kernels, [examples, 9, rows / 9, outputs].into()), &[1]);
        let adjoint =
            Self::float_reshape(Self::float_swap_dims(reversed, 2, 3), [examples, 9 * outputs, rows / 9].into());
        convolve(output_gradient, adjoint, None, false)
    }

    fn kernel_gradient(images: CubeTensor, output_gradient: CubeTensor) -> CubeTensor {
        const BAND: usize = 4;
        let ([examples, rows, columns, from], to) = (images.shape().dims(), output_gradient.shape()[3]);
        let ((cells, inputs), (errors, outputs), bands) =
            (image_buffer(images.clone()), image_buffer(output_gradient), rows.div_ceil(BAND));
        let sizes = [("ROWS", rows), ("COLUMNS", columns), ("INPUTS", inputs), ("OUTPUTS", outputs), ("BAND", BAND)];
        let groups = [(3 * inputs * outputs).div_ceil(64), bands, examples];
        let shader = Shader::new(include_str!("kernel_gradient.wgsl"), &sizes);
        let parts = shader.launch(groups, vec![cells, errors], &images, [examples, bands, 144 * inputs * outputs]);
        resize_kernels::<Self>(
            Self::float_reshape(Self::float_sum_dim(parts, 1), [examples, 36 * inputs, 4 * outputs].into()),
            from,
            to,
        )
    }
}

impl Inference for Cube {
    fn sample_kernels(mean: CubeTensor, std: CubeTensor, keys: Vec<Key>) -> CubeTensor {
        let [rows, columns] = mean.shape().dims();
        let array = |coefficients: [f32; 9]| {
            format!("array<f32, 9>({})", coefficients.map(|each| format!("{each:e}")).join(", "))
        };
        let shader =
            Shader::new(concat!(include_str!("bits.wgsl"), include_str!("sample.wgsl")), &[("COUNT", rows * columns)])
                .with("CENTRE", array(CENTRE))
                .with("TAIL", array(TAIL));
        let buffers = vec![buffer(mean.clone()), buffer(std), key_buffer(&keys, &mean)];
        shader.launch([(rows * columns).div_ceil(256), 1, keys.len()], buffers, &mean, [keys.len(), rows, columns])
    }

    fn convolve_and_activate(images: CubeTensor, kernels: CubeTensor, bias: CubeTensor, pool: bool) -> CubeTensor {
        convolve(images, kernels, Some(bias), pool)
    }

    fn drop_and_activate(
        images: CubeTensor,
        keys: Vec<Key>,
        rate: DropRate,
        bias: CubeTensor,
        pool: bool,
    ) -> CubeTensor {
        drop_out(images, &keys, rate, Some(bias), pool)
    }
}
