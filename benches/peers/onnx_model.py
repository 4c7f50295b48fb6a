"""Write the paper's architecture as ONNX, with fixed weights and the normalisation folded in."""

import sys
from itertools import pairwise

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from pytorch_step import WIDTHS


def main() -> None:
    random = np.random.default_rng(0)
    nodes: list[onnx.NodeProto] = []
    weights, last = [], "map"

    def add(operation: str, *shapes: tuple[int, ...], **attributes: object) -> None:
        nonlocal last
        names = [f"weight{len(nodes)}_{i}" for i in range(len(shapes))]
        for name, shape in zip(names, shapes, strict=True):
            weights.append(numpy_helper.from_array(random.normal(0, 0.06, shape).astype("float32"), name))
        nodes.append(helper.make_node(operation, [last, *names], [f"value{len(nodes)}"], **attributes))
        last = nodes[-1].output[0]

    for index, (inputs, outputs) in enumerate(pairwise(WIDTHS)):
        add("Conv", (outputs, inputs, 3, 3), (outputs,), pads=[1, 1, 1, 1])
        add("LeakyRelu", alpha=0.3)
        if index % 2:
            add("MaxPool", kernel_shape=[2, 2], strides=[2, 2])
    add("Flatten")
    add("Gemm", (1024, 14), (14,))
    source = helper.make_tensor_value_info("map", TensorProto.FLOAT, [1, 20, 128, 128])
    result = helper.make_tensor_value_info(last, TensorProto.FLOAT, [1, 14])
    graph = helper.make_graph(nodes, "paper", [source], [result], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), sys.argv[1])


if __name__ == "__main__":
    main()
