"""A plain PyTorch Geometric model. Audit it with:

graphward audit --model examples/model.py:Net
"""

import torch
from torch.nn.functional import dropout
from torch_geometric.nn import GCNConv


class Net(torch.nn.Module):
    def __init__(self, num_features, num_classes, hidden=32):
        super().__init__()
        self.first = GCNConv(num_features, hidden)
        self.second = GCNConv(hidden, num_classes)

    def forward(self, x, edge_index):
        x = dropout(self.first(x, edge_index).relu(), 0.5, self.training)
        return self.second(x, edge_index)
