"""A small PyTorch network learns handwritten digits, of which 40% have a wrong label.

The cross-entropy learns the wrong labels by heart, and the generalized one gives up on most of
them. The digits are Alpaydin and Kaynak's, from scikit-learn. Needs that and genhuber[torch].
"""

import torch
from sklearn.datasets import load_digits
from torch import nn

import genhuber as gh
from genhuber.torch import Loss

ROWS, WRONG, STEPS = 1200, 480, 200
# A network this small gains nothing from threads.
torch.set_num_threads(1)
torch.manual_seed(0)

pixels, digits = map(torch.tensor, load_digits(return_X_y=True))
order = torch.randperm(len(digits))
x_train, x_test = (pixels.float() / 16)[order].split(ROWS)
y_train, y_test = digits[order].split(ROWS)
y_train[:WRONG] = (y_train[:WRONG] + torch.randint(1, 10, (WRONG,))) % 10


def accuracy_after_training(loss):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 10))
    criterion, optimizer = Loss(loss), torch.optim.Adam(network.parameters(), lr=0.01)
    for _ in range(STEPS):
        optimizer.zero_grad()
        criterion(network(x_train), y_train).backward()
        optimizer.step()
    return (network(x_test).argmax(1) == y_test).float().mean().item()


plain = accuracy_after_training(gh.CrossEntropy())
generalized = accuracy_after_training(gh.GeneralizedCrossEntropy())
print(f"Accuracy on clean test labels:\n{'CrossEntropy':>23}  {plain:.1%}")
print(f"GeneralizedCrossEntropy  {generalized:.1%}")
assert generalized > plain + 0.05
