"""Nets as ONNX graphs."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._nets import Net, split_layers

try:
    from onnx import helper, numpy_helper
except ImportError as error:
    raise ImportError("to_onnx needs the onnx package: pip install 'kernfit[onnx]'") from error

_OPERATOR_SETS = {"": 17, "ai.onnx.ml": 3}
_FILE_VERSION = 8
_PLAIN_ACTIVATIONS = {"identity": "Identity", "relu": "Relu", "tanh": "Tanh", "sigmoid": "Sigmoid", "exp": "Exp"}


def _type_of(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(object if np.dtype(dtype).kind == "U" else dtype)))


class _Graph:
    """A value is known by its name. An array among a node's operands becomes a constant."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []

    def input(self, name: str, dtype: Any, *columns: int) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, _type_of(dtype), [None, *columns]))
        return name

    def output(self, name: str, value: str, dtype: Any, *columns: int) -> None:
        while any(given.name == name for given in self._inputs):
            name += "_"
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, _type_of(dtype), [None, *columns]))

    def node(self, operator: str, *operands: Any, **attributes: Any) -> str:
        names = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        self._nodes.append(helper.make_node(operator, names, [f"kernfit/{len(self._nodes)}"], **attributes))
        return str(self._nodes[-1].output[0])

    def numbers(self, values: Any) -> NDArray[Any]:
        return np.asarray(values, self.dtype)

    def cast(self, value: str, dtype: Any) -> str:
        return self.node("Cast", value, to=_type_of(dtype))

    def finish(self) -> Any:
        return helper.make_model(
            helper.make_graph(self._nodes, "kernfit", self._inputs, self._outputs, self._constants),
            opset_imports=[helper.make_opsetid(*entry) for entry in _OPERATOR_SETS.items()],
            ir_version=_FILE_VERSION,
            producer_name="kernfit",
            producer_version=_native.version,
        )

    def _constant(self, array: NDArray[Any]) -> str:
        array = array.astype(object) if array.dtype.kind == "U" else array
        self._constants.append(numpy_helper.from_array(array, f"kernfit/constant{len(self._constants)}"))
        return str(self._constants[-1].name)


def _activate(graph: _Graph, name: str, sums: str) -> str:
    node = graph.node
    if name == "softmax":
        return node("Softmax", sums, axis=1)
    if name == "silu":
        return node("Mul", sums, node("Sigmoid", sums))
    if name == "gelu":
        # ONNX Runtime has Erf only in float32.
        erf = node("Erf", graph.cast(node("Mul", sums, graph.numbers(math.sqrt(0.5))), np.float32))
        return node(
            "Mul", node("Mul", sums, graph.numbers(0.5)), node("Add", graph.cast(erf, graph.dtype), graph.numbers(1))
        )
    return node(_PLAIN_ACTIVATIONS["sigmoid" if name == "logistic" else name], sums)


def _forward(graph: _Graph, values: str, layers: list[tuple[Any, Any]], activation: str, link: str) -> str:
    for number, (weights, biases) in enumerate(layers, 1):
        sums = graph.node("Gemm", values, graph.numbers(weights), graph.numbers(biases))
        values = _activate(graph, activation if number < len(layers) else link, sums)
    return values


def _add_outputs(graph: _Graph, values: str, dtype: Any, width: int, link: str, classes: NDArray[Any] | None) -> None:
    node = graph.node
    if classes is None:
        flat = node("Squeeze", values, np.array([1])) if width == 1 else values
        return graph.output("prediction", flat, dtype, *[width] * (width > 1))
    if link == "logistic" and width > 1:
        graph.output("label", graph.cast(node("Greater", values, np.array(0.5, dtype)), np.int64), np.int64, width)
        return graph.output("probabilities", values, dtype, width)
    if width == 1:
        values = node("Concat", node("Sub", np.array(1, dtype), values), values, axis=1)
    order = np.argsort(classes) if len(classes) > 1 else np.array([0, 1])
    values = node("Gather", values, order, axis=1)
    labels = np.array(np.resize(np.sort(classes), len(order)).tolist())
    graph.output("label", node("Gather", labels, node("ArgMax", values, axis=1, keepdims=0)), labels.dtype)
    return graph.output("probabilities", values, dtype, len(order))


def export_perceptron(net: Net, dtype: Any, classes: NDArray[Any] | None) -> Any:
    graph = _Graph(dtype)
    layers = list(zip(net.coefs, net.intercepts, strict=True))
    outputs = _forward(graph, graph.input("X", dtype, net.sizes[0]), layers, net.activation, net.link)
    _add_outputs(graph, outputs, dtype, net.sizes[-1], net.link, classes)
    return graph.finish()


def _other_spelling(text: str) -> str:
    """A gap in a column turns pandas' 1 into 1.0."""
    return text.removesuffix(".0") if text.endswith(".0") else text + ".0" if text.lstrip("-").isdigit() else text


def _read_feature(graph: _Graph, name: str, categories: list[str], offset: float, spread: float) -> str:
    node = graph.node
    if categories:
        known = {text: float(place) for place, text in enumerate(categories)}
        keys, places = zip(
            *({_other_spelling(text): at for text, at in known.items()} | known | {"": math.nan}).items(), strict=True
        )
        text = graph.input(name, str)
        value = node(
            "LabelEncoder", text, domain="ai.onnx.ml", keys_strings=keys, values_floats=places, default_float=-1.0
        )
    else:
        centred = node("Sub", graph.input(name, np.float64), np.array(offset, np.float64))
        value = node("Div", centred, np.array(spread or math.inf, np.float64))
    return node("Unsqueeze", graph.cast(value, graph.dtype), np.array([1]))


def _place_in_cycle(graph: _Graph, date: str, unit: float, period: float, start: float, is_stepped: bool) -> str:
    node = graph.node
    units = node("Add", node("Div", date, np.array(unit)), np.array(start))
    place = node("Sub", units, node("Mul", node("Floor", node("Div", units, np.array(period))), np.array(period)))
    return node("Unsqueeze", graph.cast(node("Floor", place) if is_stepped else place, graph.dtype), np.array([1]))


def _make_inputs(graph: _Graph, samples: str, rules: NDArray[Any]) -> str:
    """Each row of `rules` has a feature's number, and then the variables of the library's expression."""
    variables = dict(zip(("offset", "gain", "limit", "if_missing"), graph.numbers(rules[:, 1:].T), strict=True))
    variables["value"] = graph.node("Gather", samples, rules[:, 0].astype(np.int64), axis=1)

    @cache
    def lower(tree: Any) -> Any:
        if isinstance(tree, tuple):
            return graph.node(tree[0], *map(lower, tree[1:]))
        return variables[tree] if isinstance(tree, str) else graph.numbers(tree)

    return str(lower(_native.input_expression(bool((variables["limit"] < 0).any()))))


def export_model(native: _native.Model, classes: NDArray[Any] | None) -> Any:
    """`classes` are in the model's order."""
    model = _native.model_contents(native)
    graph = _Graph(np.dtype(model["dtype"]))
    features = [_read_feature(graph, *feature) for feature in model["features"]]
    samples = graph.node("Concat", *features, *(_place_in_cycle(graph, *cycle) for cycle in model["cycles"]), axis=1)
    total = ""
    for net in model["nets"]:
        layers = list(zip(*split_layers(net["weights"], net["sizes"]), strict=True))
        inputs = _make_inputs(graph, samples, np.array(net["inputs"]))
        outputs = graph.cast(_forward(graph, inputs, layers, net["activation"], model["link"]), np.float64)
        if classes is None:
            offsets, spreads = np.array(net["targets"]).T
            outputs = graph.node("Add", graph.node("Mul", outputs, spreads), offsets)
        outputs = graph.node("Mul", outputs, np.array(net["share"]))
        total = graph.node("Add", total, outputs) if total else outputs
    _add_outputs(graph, total, np.float64, model["nets"][0]["sizes"][-1], model["link"], classes)
    return graph.finish()
