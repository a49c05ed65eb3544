"""Every loss under PyTorch's checks, transforms, compilers and devices, and beside its own."""

import functools
import io
import pickle

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from framework_paths import KERNELS, KINDS, OPERATIONS, case_name, every_kind, on, sample
from numpy.testing import assert_allclose
from torch import func, nn
from torch.autograd import gradcheck, gradgradcheck
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import genhuber as gh
from genhuber.torch import Loss, center, loss

both_paths = on(KERNELS, OPERATIONS)
# PyTorch's forward mode and its compiler load parts of PyTorch that it has deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit.:FutureWarning")


@pytest.fixture(autouse=True)
def _fresh_compiler():
    torch.manual_seed(0)
    yield
    torch.compiler.reset()


def operands(case):
    truth, prediction = map(torch.tensor, sample(case, 4))
    return prediction, truth, torch.tensor([0.5, 1.0, 2.0, 0.25], dtype=torch.float64)


def with_gradient(function, prediction, *others):
    prediction = prediction.detach().requires_grad_()
    result = function(prediction, *others)
    return result, *torch.autograd.grad(result.sum(), prediction)


@every_kind
@both_paths
def test_both_derivatives_match_finite_differences(path, case):
    prediction, truth, weights = operands(case)
    truth.requires_grad_(isinstance(case.loss, gh.ResidualLoss))
    inputs = prediction.requires_grad_(), truth, weights.requires_grad_()

    def mean(prediction, truth, weights):
        return path.loss(case.loss, prediction, truth, weights=weights)

    options = {"fast_mode": True, "check_batched_grad": True, "atol": 1e-8, "rtol": 1e-6}
    assert gradcheck(mean, inputs, check_forward_ad=True, **options)
    assert gradgradcheck(mean, inputs, check_fwd_over_rev=True, **options)
    assert gradcheck(
        lambda *pair: path.loss(case.loss, *pair, reduction="none"), inputs[:2], **options
    )


@every_kind
def test_per_sample_gradients_come_from_vmap_and_grad(case):
    prediction, truth, _ = operands(case)
    found = func.vmap(func.grad(functools.partial(loss, case.loss)))(prediction, truth)
    assert_close(found.numpy(), case.loss.gradient(truth, prediction))


@every_kind
def test_every_order_of_transforms_gives_the_hessian(case):
    prediction, truth, _ = operands(case)
    total = functools.partial(loss, case.loss, target=truth, reduction="sum")
    for outer in (func.jacrev, func.jacfwd):
        for inner in (func.jacrev, func.jacfwd):
            found = outer(inner(total))(prediction).reshape(prediction.numel(), -1).diagonal()
            assert_close(found.numpy(), case.loss.hessian(truth, prediction).ravel())


def test_a_third_derivative_raises():
    with pytest.raises(NotImplementedError, match="no third"):
        func.grad(func.grad(func.grad(lambda x: loss(gh.LogCosh(), x, 0.0))))(torch.ones(()))


def test_a_target_made_from_the_input_is_counted_once():
    x = torch.tensor([3.0], requires_grad=True)
    (slope,) = torch.autograd.grad(loss(gh.Squared(), x, x / 2), x, create_graph=True)
    assert (slope.item(), torch.autograd.grad(slope, x)[0].item()) == (1.5, 0.5)


@every_kind
@pytest.mark.parametrize("reduction", ["mean", "sum"])
@pytest.mark.parametrize("unit", [None, 1.0, 1e-305])
def test_each_backward_pass_gives_a_gradient_of_its_own(case, reduction, unit):
    prediction, truth, weights = operands(case)
    options = {"weights": unit and weights * unit, "reduction": reduction}
    wanted = with_gradient(lambda x: OPERATIONS.loss(case.loss, x, truth, **options), prediction)
    result = loss(case.loss, prediction.requires_grad_(), truth, **options)
    assert_close(result, wanted[0], rtol=1e-12, atol=0)
    for factor in (3.0, 1.0, -2.0):
        (found,) = torch.autograd.grad(result * factor, prediction, retain_graph=True)
        assert_close(found, wanted[1] * factor, rtol=1e-10, atol=0)
        found.zero_()


# The second back end traces the backward pass too, which is the same for all but the formulas.
@pytest.mark.parametrize(
    ("backend", "kinds"), [("eager", KINDS), ("aot_eager", [KINDS[0], KINDS[-1]])]
)
def test_the_losses_compile_to_one_graph(backend, kinds):
    modules, arguments = [Loss(case.loss) for case in kinds], [operands(case) for case in kinds]
    predictions = [each[0].requires_grad_() for each in arguments]

    def losses():
        return [module(*each) for module, each in zip(modules, arguments, strict=True)]

    results = torch.compile(losses, fullgraph=True, backend=backend)(), losses()
    found, wanted = (
        dict(
            zip(
                map(case_name, kinds),
                zip(each, torch.autograd.grad(each, predictions), strict=True),
                strict=True,
            )
        )
        for each in results
    )
    assert_close(found, wanted)


def test_one_compiled_function_follows_new_parameters_and_shapes():
    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    for count in (3, 4, 5):
        arguments = (
            gh.SoftmaxFocal(count / 2, (1, 2, count)),
            torch.randn(count, 3),
            torch.arange(count) % 3,
        )
        assert_close(
            compiled(*arguments, ignore_index=count - 3), loss(*arguments, ignore_index=count - 3)
        )


def test_a_loss_can_be_made_inside_a_compiled_function():
    def function(x):
        labels = x[:, 0] > 0
        return (
            loss(gh.Huber(2), x, 0.0)
            + loss(gh.LogCosh(), x, 0.0)
            + loss(gh.Hinge(), x, 1.0)
            + loss(gh.Focal(1.5, 0.25), x, 1.0)
            + loss(gh.CrossEntropy(), x, labels)
            + loss(gh.SoftmaxFocal(1.5), x, labels)
            + center(x, gh.Cauchy())
        )

    x, compiled = torch.randn(4, 3), torch.compile(function, fullgraph=True, backend="aot_eager")
    assert_close(compiled(x), function(x))


def test_a_loss_made_inside_a_compiled_function_follows_its_parameter_and_can_leave():
    @torch.compile(fullgraph=True, backend="aot_eager")
    def function(x, delta):
        huber = gh.Huber(delta)
        return loss(huber, x, 0.0), huber

    for delta, wanted in [(1.0, 4.5), (2.0, 8.0), (4.0, 12.0)]:
        found, huber = function(torch.tensor(5.0), delta)
        assert found == huber.rho(5.0) == wanted


@pytest.mark.parametrize(("kind", "graphs"), [(torch.tensor, 1), (float, 2)])
def test_a_scale_that_changes_at_every_step_needs_no_new_compilation(kind, graphs):
    # PyTorch takes a plain number for a constant, until it has seen it change.
    seen, x = [], torch.tensor([0.5, 80.0])

    def backend(graph, inputs):
        seen.append(graph)
        return graph

    criterion = Loss(gh.Huber(1.0), scale=kind(2.0), reduction="sum")
    compiled = torch.compile(criterion, fullgraph=True, backend=backend)
    for scale in range(2, 52):
        criterion.scale = kind(float(scale))
        assert_allclose(with_gradient(compiled, x, 0.0)[1], [0.5, scale], rtol=2e-7)
    assert len(seen) == graphs


def test_the_scale_has_both_derivatives_in_both_modes():
    inputs = [torch.rand(shape, dtype=torch.float64).add(0.2).requires_grad_() for shape in (3, ())]

    def mean(prediction, scale):
        return loss(gh.Cauchy(), prediction, 0.0, scale=scale)

    assert gradcheck(mean, inputs, check_forward_ad=True)
    assert gradgradcheck(mean, inputs, check_fwd_over_rev=True)


def test_a_tensor_scale_belongs_to_the_module():
    held, learned = Loss(scale=torch.ones(2)), Loss(scale=nn.Parameter(torch.ones(2)))
    assert (len(list(held.parameters())), len(list(learned.parameters()))) == (0, 1)
    for module in (held, learned):
        assert pickle.loads(pickle.dumps(module)).to("meta").scale.is_meta


def test_a_module_that_was_stored_without_a_scale_has_scale_1():
    module = Loss(gh.Huber(2.0))
    del module.scale
    assert pickle.loads(pickle.dumps(module))(torch.tensor(5.0), 0.0) == 8


@both_paths
@pytest.mark.parametrize("ours", [gh.CrossEntropy(), gh.SoftmaxFocal(0.0)])
def test_minus_100_is_ignored_by_default_for_class_indices(path, ours):
    logits, labels = torch.randn(4, 3), torch.tensor([2, -100, 0, -100])
    found = with_gradient(functools.partial(path.loss, ours), logits, labels)
    assert_close(found, with_gradient(F.cross_entropy, logits, labels))


def test_unreduced_losses_may_be_changed_in_place():
    def doubled(logits):
        return loss(gh.CrossEntropy(), logits, torch.tensor([1]), reduction="none").mul_(2)

    assert with_gradient(doubled, torch.zeros(1, 2))[1].tolist() == [[1, -1]]


def test_minus_100_is_ignored_under_the_compiler():
    logits, labels = torch.randn(2, 3), torch.tensor([2, -100])
    compiled = torch.compile(Loss(gh.CrossEntropy()), fullgraph=True, backend="eager")
    assert_close(compiled(logits, labels), F.cross_entropy(logits, labels))


def test_minus_100_is_a_target_like_any_other_elsewhere():
    assert loss(gh.Absolute(), torch.zeros(1), torch.tensor([-100])) == 100
    assert loss(gh.Absolute(), torch.zeros(1), torch.tensor([-100]), ignore_index=-100) == 0
    with pytest.raises(ValueError, match="target"):
        loss(gh.CrossEntropy(), torch.zeros(1, 2), torch.tensor([-100]), ignore_index=255)


class Exportable(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *operands):
        return self.function(*operands)


def exported(function, *operands, strict=False):
    """After a trip through a file."""
    stored = io.BytesIO()
    torch.export.save(torch.export.export(Exportable(function), operands, strict=strict), stored)
    stored.seek(0)
    return torch.export.load(stored).module()


def test_an_exported_loss_keeps_both_derivatives_in_the_tails():
    function = functools.partial(loss, gh.LogCosh(), reduction="sum")
    r = np.float32([0, 1e-20, -0.5, 95, 3e38, -np.inf, np.nan])
    x, zeros = torch.tensor(r, requires_grad=True), torch.zeros(len(r))
    program = exported(function, torch.ones_like(zeros), zeros)
    assert "genhuber" not in str(program.graph)
    assert_close(program(x.nan_to_num(0, 0, 0), zeros), function(x.nan_to_num(0, 0, 0), zeros))
    (slopes,) = torch.autograd.grad(program(x, zeros), x, create_graph=True)
    assert_allclose(slopes.detach(), np.tanh(r), rtol=1e-6)
    curvatures = torch.autograd.grad(slopes[:-1].sum(), x)[0]
    assert_allclose(curvatures[:-1], 1 - np.tanh(r[:-1]) ** 2, rtol=1e-6)


@pytest.mark.parametrize(("strict", "criterion"), [(False, gh.CrossEntropy()), (True, gh.Hinge())])
def test_an_exported_network_can_be_trained(strict, criterion):
    def function(x, trust, labels):
        scores = center(x, dim=0, weights=trust)
        return loss(criterion, scores, labels)

    operands = torch.randn(5, 2, 3), torch.rand(5), torch.tensor(1)
    program = exported(function, *operands, strict=strict)
    found, wanted = (
        KERNELS.gradients(lambda *pair, each=each: each(*pair, operands[2]), *operands[:2])
        for each in (program, function)
    )
    assert_close(found, wanted)


@pytest.mark.parametrize("ours", [gh.Huber(), gh.LogCosh()])
def test_a_loss_of_constants_works_inside_a_transform(ours):
    x = torch.tensor([0.5, 3.0])
    wanted = torch.tensor([ours(0.0, x.numpy())] * 2)
    assert_close(func.vmap(lambda factor: factor * loss(ours, x, 0.0))(torch.ones(2)), wanted)
    assert_close(func.grad(lambda y: (y * loss(ours, x, 0.0)).sum())(torch.ones(2)), wanted)


def test_compiled_transforms_keep_the_second_derivative():
    x, total = torch.tensor([0.0, 0.5, 95.0]), lambda r: loss(gh.LogCosh(), r, 0.0, reduction="sum")

    @torch.compile(fullgraph=True, backend="aot_eager")
    def curvatures(x):
        return func.vmap(func.grad(func.grad(total)))(x), func.hessian(total)(x).diagonal()

    assert_close(curvatures(x), (torch.cosh(x) ** -2,) * 2)


def test_a_traced_graph_holds_the_formula_and_not_its_result():
    traced = make_fx(lambda x: loss(gh.Squared(), x, 0.0))(torch.ones(2))
    assert traced(torch.full((2,), 3.0)) == 9


def test_checkpointing_keeps_the_gradient():
    module, x = Loss(gh.Cauchy()), torch.randn(5)
    saving = functools.partial(checkpoint, module, use_reentrant=False)
    assert_close(with_gradient(saving, x, 1.0), with_gradient(module, x, 1.0))


@every_kind
def test_no_data_leaves_the_device(case):
    prediction, truth, weights = (each.to("meta") for each in operands(case))
    module = Loss(case.loss, ignore_index=-100 if truth.ndim == 1 else None)
    found, gradient = with_gradient(module, prediction.half(), truth, weights)
    assert (found.device.type, found.dtype, found.shape) == ("meta", torch.float16, ())
    assert (gradient.device.type, gradient.shape) == ("meta", prediction.shape)


@both_paths
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast_gives_float32_as_pytorch_does(path, dtype):
    layer, x, y = nn.Linear(3, 1), torch.randn(8, 3), 1000 * torch.randn(8, 1)
    with torch.autocast("cpu", dtype):
        results = path.loss(gh.Squared(), layer(x), y), F.mse_loss(layer(x), y)
    assert_close(*results)
    assert_close(*(torch.autograd.grad(each, layer.weight) for each in results))


def test_a_compiled_loss_follows_autocast():
    compiled = torch.compile(Loss(gh.Squared()), fullgraph=True, backend="aot_eager")
    x = torch.ones(2, dtype=torch.bfloat16, requires_grad=True)
    assert compiled(x, 0.0).dtype == torch.bfloat16
    with torch.autocast("cpu", torch.bfloat16):
        assert compiled(x, 0.0).dtype == torch.float32


def test_the_module_pickles_and_shows_its_options():
    stored = pickle.dumps(Loss(gh.Huber(2), reduction="sum"))
    assert b"genhuber._" not in stored
    assert (
        repr(pickle.loads(stored)) == "Loss(Huber(delta=2.0), reduction='sum', ignore_index=None)"
    )


@both_paths
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (gh.Huber(0.7), functools.partial(nn.HuberLoss, delta=0.7)),
        (gh.SmoothL1(0.7), functools.partial(nn.SmoothL1Loss, beta=0.7)),
        (gh.Squared(), nn.MSELoss),
        (gh.Absolute(), nn.L1Loss),
        (gh.Logistic(), nn.BCEWithLogitsLoss),
        (gh.CrossEntropy(), nn.CrossEntropyLoss),
    ],
)
def test_the_losses_that_pytorch_has_agree_with_it(path, reduction, ours, theirs):
    prediction, truth = torch.randn(2, 2, 3, 4, 5, dtype=torch.float64)
    found = with_gradient(
        functools.partial(path.loss, ours, reduction=reduction), prediction, truth.softmax(1)
    )
    assert_close(found, with_gradient(theirs(reduction=reduction), prediction, truth.softmax(1)))


@both_paths
def test_ignored_pixels_agree_with_cross_entropy_in_the_whole_hessian(path):
    logits, labels = (
        torch.randn(2, 4, 2, 3, dtype=torch.float64),
        torch.arange(12).view(2, 2, 3) % 4,
    )
    ours = functools.partial(path.loss, gh.CrossEntropy(), target=labels, ignore_index=1)
    theirs = functools.partial(F.cross_entropy, target=labels, ignore_index=1)
    assert_close(with_gradient(ours, logits), with_gradient(theirs, logits))
    assert_close(*(torch.autograd.functional.hessian(f, logits) for f in (ours, theirs)))
