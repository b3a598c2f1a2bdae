"""The built-in networks against stock PyTorch Geometric layers."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.functional import elu, relu
from torch_geometric.nn import GATConv, GCNConv, GINConv, SAGEConv

from graphward.models.devices import CPU
from graphward.models.layers import GATLayer, GCNLayer, GINLayer, SAGELayer
from graphward.models.networks import NETWORKS

LONE_NODES = 5


def stock_twin(layer):
    """The stock layer, and its parameters in terms of ours, so that gradients flow back."""
    inputs, outputs = layer.weight.shape
    weight, bias = layer.weight.T, layer.bias
    if isinstance(layer, GCNLayer):
        return GCNConv(inputs, outputs), {"lin.weight": weight, "bias": bias}
    if isinstance(layer, SAGELayer):
        own, neighbours = weight.chunk(2)
        weights = {"lin_r.weight": own, "lin_l.weight": neighbours, "lin_l.bias": bias}
        return SAGEConv(inputs, outputs // 2), weights
    if isinstance(layer, GATLayer):
        heads, width = layer.source_attention.shape
        return GATConv(inputs, width, heads), {
            "lin.weight": weight,
            "att_src": layer.source_attention[None],
            "att_dst": layer.target_attention[None],
            "bias": bias,
        }
    if isinstance(layer, GINLayer):
        last = nn.Linear(outputs, layer.output.out_features)
        return GINConv(nn.Sequential(nn.Linear(inputs, outputs), nn.ReLU(), last)), {
            "nn.0.weight": weight,
            "nn.0.bias": bias,
            "nn.2.weight": layer.output.weight,
            "nn.2.bias": layer.output.bias,
        }
    return nn.Linear(inputs, outputs), {"weight": weight, "bias": bias}


def stock_output(layer, x, edge_index):
    stock, weights = stock_twin(layer)
    assert weights.keys() == dict(stock.named_parameters()).keys()
    arguments = (x,) if isinstance(stock, nn.Linear) else (x, edge_index)
    return torch.func.functional_call(stock, weights, arguments)


@pytest.mark.parametrize("name", ["gcn", "gat", "sage", "gin", "mlp"])
@pytest.mark.parametrize("dense", [False, True], ids=["sparse", "dense"])
@pytest.mark.parametrize(
    "nodes", [np.arange(200), np.arange(1, 200, 23), np.arange(2)], ids=["all", "some", "lone"]
)
def test_outputs_and_gradients_equal_pytorch_geometric(small_graph, name, dense, nodes):
    torch.manual_seed(0)
    x = torch.randn(200, 60) if dense else torch.tensor(small_graph.features.toarray())
    edges = small_graph.pairs[small_graph.pairs.min(1) >= LONE_NODES]
    graph = replace(small_graph, edges=edges, features=x.numpy() if dense else small_graph.features)
    edge_index = torch.tensor(np.concatenate([edges, edges[:, ::-1]]).T)
    network = NETWORKS[name](60, 3).eval()
    parameters = list(network.parameters())
    for parameter in parameters:
        nn.init.normal_(parameter, std=0.2)

    ours = network(*network.inputs(graph, graph.features, nodes, CPU))
    first, second = network.layers
    hidden = (elu if name == "gat" else relu)(stock_output(first, x, edge_index))
    theirs = stock_output(second, hidden, edge_index)[nodes]

    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)
    direction = torch.randn_like(ours)
    gradients = (torch.autograd.grad(output, parameters, direction) for output in (ours, theirs))
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", ["gcn", "gat", "sage", "gin", "mlp"])
def test_initial_weights_have_the_range_of_pytorch_geometrics(name):
    torch.manual_seed(0)
    stock, ours = stock_twin(NETWORKS[name](300, 20).layers[0])
    for key, theirs in stock.named_parameters():
        if theirs.ndim > 1:
            torch.testing.assert_close(ours[key].abs().max(), theirs.abs().max(), rtol=0.1, atol=0)


def test_attention_survives_scores_that_overflow_an_exponential(small_graph):
    torch.manual_seed(0)
    network = NETWORKS["gat"](60, 3)
    inputs = network.inputs(small_graph, small_graph.features * 1e5, np.arange(200), CPU)
    assert network(*inputs).isfinite().all()
