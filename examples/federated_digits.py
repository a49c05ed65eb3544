"""Ten clients train one PyTorch network on handwritten digits, and three of them send garbage.

The mean of their models learns nothing, while `aggregate` stays close to a run with ten honest
clients. The digits are Alpaydin and Kaynak's, from scikit-learn. Needs that and genhuber[torch].
"""

import copy
import functools

import torch
from sklearn.datasets import load_digits
from torch import nn

import genhuber as gh
from genhuber.torch import aggregate

ROWS, CLIENTS, ROUNDS, LOCAL_STEPS = 1200, 10, 12, 5
# A network this small gains nothing from threads.
torch.set_num_threads(1)
torch.manual_seed(0)

pixels, digits = map(torch.tensor, load_digits(return_X_y=True))
order = torch.randperm(len(digits))
x_train, x_test = (pixels.float() / 8 - 1)[order].split(ROWS)
y_train, y_test = digits[order].split(ROWS)
shards = list(zip(x_train.chunk(CLIENTS), y_train.chunk(CLIENTS), strict=True))


def honest_update(network, x, y):
    local = copy.deepcopy(network)
    optimizer = torch.optim.SGD(local.parameters(), lr=0.5)
    for _ in range(LOCAL_STEPS):
        optimizer.zero_grad()
        nn.functional.cross_entropy(local(x), y).backward()
        optimizer.step()
    return local.state_dict()


def garbage(network):
    return {key: 100 * torch.randn_like(value) for key, value in network.state_dict().items()}


def mean(updates):
    return aggregate(updates, gh.Squared())


def accuracy_after_training(combine, broken):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 10))
    for _ in range(ROUNDS):
        updates = [garbage(network) for _ in range(broken)]
        updates += [honest_update(network, *shard) for shard in shards[broken:]]
        network.load_state_dict(combine(updates))
    return (network(x_test).argmax(1) == y_test).float().mean().item()


spatial = functools.partial(aggregate, spatial=True)
found = {
    "mean, all honest": accuracy_after_training(mean, 0),
    "mean": accuracy_after_training(mean, 3),
    "aggregate": accuracy_after_training(aggregate, 3),
    "aggregate, spatial": accuracy_after_training(spatial, 3),
}
print("Test accuracy:", *(f"{name:>18}  {each:.1%}" for name, each in found.items()), sep="\n")
assert min(found["aggregate"], found["aggregate, spatial"]) > found["mean, all honest"] - 0.03
