"""The losses, the center and the aggregation of models in PyTorch, with exact derivatives."""

import copy
import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from ._autodiff import catalog, shapes
from ._autodiff.adaptive import negative_log_likelihood
from ._autodiff.aggregate import aggregate_layers, as_updates
from ._autodiff.center import check_options, lay_out
from ._autodiff.losses import Task, constant_truth, reduced_loss
from ._autodiff.shapes import Operands, Reduction
from ._centers.options import DEFAULT_LOSS, NanPolicy, Search, WeightKind, refuse_axis_as_loss
from ._extras import needs_extra
from ._input.arrays import as_count, as_real
from ._losses import base

with needs_extra("torch"):
    import torch
    from torch import Tensor

    from ._autodiff.torch_builtin import builtin_loss
    from ._autodiff.torch_center import Options, centers_of
    from ._autodiff.torch_compiler import let_losses_be_traced
    from ._autodiff.torch_kernels import kernel_loss, suits_kernels
    from ._autodiff.torch_operations import TORCH, working_type

__all__ = ["AdaptiveLoss", "Loss", "aggregate", "center", "loss"]

# The default of `F.cross_entropy`.
_IGNORED_CLASS = -100

let_losses_be_traced()


def loss(
    loss: base.Loss,
    input: Tensor,
    target: Tensor | float,
    *,
    scale: Literal["auto"] | Tensor | float = 1.0,
    weights: Tensor | float | None = None,
    reduction: Reduction = "mean",
    ignore_index: int | None = None,
) -> Tensor:
    """A loss of tensors, with exact first and second derivatives.

    It is differentiable in `input`, in `weights` and, for a residual loss, in `target` and `scale`.
    For logits that is the whole Hessian. A derivative in another loss's target raises, and so does
    a third derivative of any loss that PyTorch does not compute itself.

    A label, weight or tensor scale outside its domain raises `ValueError` for eager CPU tensors.
    Elsewhere it gives NaN, because a check would have to wait for the device.

    Parameters
    ----------
    loss : genhuber.Loss
        Any built-in loss, which `GeneralizedHuber` is not. A compiled graph holds its parameters as
        constants. One beyond 1e-12 to 1e12 in size makes the computation float64.
    input : Tensor
        The predictions. Logits have their classes on dimension 1.
    target : Tensor or number
        The truths, in the shape of `input` unless one of the two is a scalar. For logits they are
        class indices, without the class dimension, or probabilities. Those must sum to 1 within
        1e-4 for eager CPU tensors of float32 or float64, and within 0.01 elsewhere.
    scale : "auto", Tensor or number
        For a residual loss, the s of s²·ρ(r/s): positive, and broadcast to the unreduced losses. A
        tensor may change at every step with no new compilation. "auto" is the weighted median of
        this call's non-zero |r| over Φ⁻¹(¾), with no gradient.
    weights : Tensor or number, optional
        Finite and at least 0. They broadcast to the unreduced losses. A sample of weight 0 counts
        for nothing, whatever it holds.
    reduction : {"mean", "sum", "none"}
        "mean" is Σwℓ/Σw, and 0 where no sample is left. The `alpha` of `SoftmaxFocal` is part of ℓ,
        so unlike the `weight` of `F.cross_entropy` it is not in the divisor.
    ignore_index : int, optional
        A sample whose target is this has weight 0. It defaults to −100 for class indices, and to
        nothing for other targets. It serves no rows of probabilities.

    Returns
    -------
    Tensor
        In the type of `input` and on its device. Half precision is computed in float32, and under
        autocast stays float32, as with PyTorch's own losses. All is computed in float64 if `target`
        or `weights` is.

    Examples
    --------
    >>> prediction = torch.tensor([1.0, 5.0], requires_grad=True)
    >>> mean = loss(gh.Huber(2.0), prediction, torch.zeros(2))
    >>> mean.backward()
    >>> mean.item(), prediction.grad
    (4.25, tensor([0.5000, 1.0000]))
    """
    shapes.check_options(loss, reduction, ignore_index, scale)
    is_bare = weights is None and ignore_index is None and shapes.is_unit(scale)
    if is_bare and (result := builtin_loss(loss, input, target, reduction)) is not None:
        return _as_result(result, input)
    _require_real(input, "input")
    operands = input, _as_tensor(target, "target", input), _as_tensor(weights, "weights", input)
    arguments = reduction, ignore_index, isinstance(scale, str), *operands, _as_scale(scale, input)
    if torch.compiler.is_dynamo_compiling():
        return _loss_in_graph(*catalog.describe(loss), *arguments)  # type: ignore[no-any-return]
    return _loss(loss, *arguments)


# The compiler's front end would trace a custom derivative into one that `torch.func` gets wrong.
# It leaves a function with this mark to its back end, which takes tensors and plain values only.
@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _loss_in_graph(name: str, parameters: Any, *arguments: Any) -> Tensor:
    return _loss(catalog.rebuild(name, parameters), *arguments)


def _loss(
    loss: base.Loss,
    reduction: Reduction,
    ignore_index: int | None,
    sets_own_scale: bool,
    input: Tensor,
    target: Tensor,
    weights: Tensor | None,
    scale: Tensor | None,
) -> Tensor:
    operands = Operands(input, constant_truth(TORCH, loss, target), weights, scale)
    shape = shapes.sample_shape(TORCH, loss, operands, ignore_index)
    if ignore_index is None and shapes.is_multiclass(loss) and target.ndim < input.ndim:
        ignore_index = _IGNORED_CLASS
    dtype = torch.float64 if catalog.needs_double(loss) else working_type(input, target, weights)
    task = Task(loss, reduction, ignore_index, sets_own_scale, shape, dtype)
    if suits_kernels(task, operands):
        return _as_result(kernel_loss(task, operands), input)
    return _as_result(reduced_loss(TORCH, task, operands), input)


class Loss(torch.nn.Module):
    """`loss` as a module, whose `forward` takes `input`, `target` and optionally `weights`.

    A tensor `scale` is a buffer of the module, and a `torch.nn.Parameter` is a parameter.

    Examples
    --------
    >>> criterion = Loss(gh.CrossEntropy(), ignore_index=255)
    >>> criterion(torch.zeros(1, 4, 1, 2), torch.tensor([[[3, 255]]]))
    tensor(1.3863)
    """

    def __init__(
        self,
        loss: base.Loss = DEFAULT_LOSS,
        *,
        scale: Literal["auto"] | Tensor | float = 1.0,
        reduction: Reduction = "mean",
        ignore_index: int | None = None,
    ) -> None:
        super().__init__()
        shapes.check_options(loss, reduction, ignore_index, scale)
        self.loss, self.reduction, self.ignore_index = loss, reduction, ignore_index
        if not isinstance(scale, str | numbers.Real):
            _require_real(scale, "scale")
        if isinstance(scale, Tensor) and not isinstance(scale, torch.nn.Parameter):
            self.register_buffer("scale", scale)
        else:
            self.scale = scale

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        # Modules that were stored before they had a scale.
        if not hasattr(self, "scale"):
            self.scale = 1.0

    def forward(
        self, input: Tensor, target: Tensor | float, weights: Tensor | float | None = None
    ) -> Tensor:
        """As `loss`, with this module's options."""
        return loss(
            self.loss,
            input,
            target,
            scale=self.scale,
            weights=weights,
            reduction=self.reduction,
            ignore_index=self.ignore_index,
        )

    def extra_repr(self) -> str:
        scale = "" if shapes.is_unit(self.scale) else f", scale={self.scale!r}"
        options = f"reduction={self.reduction!r}, ignore_index={self.ignore_index}"
        return f"{self.loss!r}{scale}, {options}"


class AdaptiveLoss(torch.nn.Module):
    """`Barron`'s loss as a negative log-likelihood, which learns its own shape and scale.

    `forward(input, target)` is the mean of ρ(r/c) + log c + log Z(α), where Z is the integral of
    exp(−ρ), found within 2e-6. Shapes and types are as in `loss`. Give the optimizer this module's
    parameters along with the model's: they are artanh(α − 1) and log c.

    Parameters
    ----------
    dims : int
        The length of the last dimension, each of whose entries has its own α and c. With 1, all
        samples share them.
    alpha : float
        Where α starts, between 0, for Cauchy noise, and 2, for Gaussian noise.
    scale : float
        Where c starts, in the units of the target. A start near the noise's size saves many steps.

    Examples
    --------
    >>> criterion = AdaptiveLoss(dims=2)
    >>> criterion(torch.zeros(5, 2), torch.ones(5, 2)).backward()
    >>> criterion.alpha.tolist(), criterion.scale.tolist()
    ([1.0, 1.0], [1.0, 1.0])
    """

    def __init__(self, dims: int = 1, *, alpha: float = 1.0, scale: float = 1.0) -> None:
        super().__init__()
        self.dims = as_count(dims, "dims", 1)
        if not 0 < as_real(alpha, "alpha") < 2:
            raise ValueError(f"alpha must be above 0 and below 2, not {alpha!r}")
        shapes.check_scale(as_real(scale, "scale"))
        latent = math.log(alpha / (2 - alpha)) / 2
        self.latent_alpha = torch.nn.Parameter(torch.full((self.dims,), latent))
        self.log_scale = torch.nn.Parameter(torch.full((self.dims,), math.log(scale)))

    @property
    def alpha(self) -> Tensor:
        """Each α."""
        latent = self.latent_alpha.to(working_type(self.latent_alpha))
        limits = torch.finfo(latent.dtype)
        # 1 + tanh, without its cancellation. With half this slope, α would lag behind the scale.
        return (2 * (2 * latent).sigmoid()).clip(limits.tiny, 2 - limits.eps)

    @property
    def scale(self) -> Tensor:
        """Each c."""
        return self.log_scale.to(working_type(self.log_scale)).exp()

    def forward(self, input: Tensor, target: Tensor | float) -> Tensor:
        """The mean negative log-likelihood."""
        _require_real(input, "input")
        truth = _as_tensor(target, "target", input)
        shape, dtype = shapes.pair_shape(TORCH, input, truth), working_type(input, truth)
        if self.dims > 1 and shape[-1:] != (self.dims,):
            raise ValueError(f"input must have a last dimension of {self.dims}, not shape {shape}")
        r = (input.to(dtype) - truth.to(dtype)).reshape(-1, self.dims)
        alpha, scale = self.alpha.to(dtype)[None], self.scale.to(dtype)[None]
        losses = negative_log_likelihood(TORCH, r, alpha, scale)
        return _as_result((losses / max(r.numel(), 1)).sum(), input)

    def extra_repr(self) -> str:
        return f"dims={self.dims}"


def center(
    x: Tensor,
    loss: base.ResidualLoss = DEFAULT_LOSS,
    *,
    dim: int | Sequence[int] | None = None,
    scale: Literal["auto", "mad"] | Tensor | float = "auto",
    weights: Tensor | None = None,
    weight_kind: WeightKind = "sampling",
    nan_policy: NanPolicy = "propagate",
    keepdim: bool = False,
    search: Search = "global",
) -> Tensor:
    """`genhuber.center`, with its exact first derivative in `x`, `weights` and a tensor `scale`.

    `dim` and `keepdim` stand for `axis` and `keepdims`. The solver runs on the host, so a tensor
    on a GPU makes a round trip.

    The gradient in `x` includes the scale's share, and sums to 1 in each lane. Equal samples move
    as one, and share their gradient by weight. Where a lane has no spread or no curvature, it falls
    on the samples next to the center, as a median's does. A sample that is left out gets 0, and so
    does all of a lane whose center is NaN.

    Returns
    -------
    Tensor
        In the type of `x` and on its device. Integers give the default float type.

    Examples
    --------
    >>> x = torch.tensor([1.0, 2.0, 3.0, 1e6], requires_grad=True)
    >>> found = center(x, gh.Huber(3.0), scale=1.0)
    >>> found.backward()
    >>> found.item(), x.grad
    (3.0, tensor([0.3333, 0.3333, 0.3333, 0.0000]))
    """
    refuse_axis_as_loss(loss, "dim")
    catalog.require_built_in(loss)
    _require_real(x, "x")
    if weights is not None:
        _require_real(weights, "weights")
    if not isinstance(scale, (str, numbers.Real)):
        _require_real(scale, "scale")
    found: Tensor = _center(
        *catalog.describe(loss), dim, keepdim, nan_policy, search, weight_kind, x, weights, scale
    )
    return found


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _center(
    name: str,
    parameters: Any,
    dim: Any,
    keepdim: bool,
    nan_policy: NanPolicy,
    search: Search,
    weight_kind: WeightKind,
    x: Tensor,
    weights: Tensor | None,
    scale: Any,
) -> Any:
    loss = catalog.rebuild(name, parameters)
    if not isinstance(scale, str | Tensor):
        scale = float(scale)
    choices = nan_policy, search, weight_kind
    rule = check_options(loss, scale, *choices)
    if isinstance(scale, float):
        scale = torch.full((), scale, dtype=torch.float64, device="cpu")
    x = x if x.is_floating_point() else x.to(torch.get_default_dtype())
    scale = None if isinstance(scale, str) else _widened(scale)
    layout = lay_out(torch, x, _widened(weights), scale, dim, keepdim)
    options = Options(name, list(catalog.describe(loss)[1]), list(layout.axes), *choices, rule)
    centers = centers_of(options, _widened(x), layout.weights, layout.scale)
    return centers.reshape(layout.shape).to(x.dtype)


def aggregate(
    updates: Sequence[Mapping[str, Tensor]],
    loss: base.ResidualLoss = DEFAULT_LOSS,
    *,
    weights: Sequence[float] | Tensor | None = None,
    spatial: bool = False,
) -> dict[str, Tensor]:
    """One `state_dict` from a list of them, which a minority of bad ones cannot carry away.

    An update that holds a NaN or an infinity is left out whole, and `ValueError` is raised if none
    is left. Integers and bools take the weighted low median. The work is done on the host, and has
    no gradient.

    Parameters
    ----------
    updates : sequence of dict
        Models, or their changes. All have the same keys, with tensors of the same shape and type.
    loss : genhuber.ResidualLoss
        The ρ of the center.
    weights : sequence of float, optional
        One for each update, such as its count of samples: finite and at least 0.
    spatial : bool
        Whether to take the `genhuber.spatial_center` of the whole vectors, which needs a copy of
        them all. Otherwise each coordinate has its `genhuber.center`, and at most one layer of the
        updates is copied at a time.

    Returns
    -------
    dict
        New tensors, with the types and on the devices of the first update's.

    Examples
    --------
    >>> updates = [{"w": torch.tensor([value])} for value in (1.0, 2.0, 3.0, torch.nan)]
    >>> aggregate(updates)
    {'w': tensor([2.])}
    """
    first = as_updates(updates)[0]
    for index, update in enumerate(updates):
        if not isinstance(update, Mapping):
            raise TypeError(f"updates[{index}] must be a state_dict, not {type(update).__name__}")
        if odd := update.keys() ^ first.keys():
            raise ValueError(f"updates[{index}] and updates[0] differ in the keys {odd}")
        for key, tensor in update.items():
            _require_real(tensor, f"updates[{index}][{key!r}]")
    layers = {f"[{key!r}]": [update[key] for update in updates] for key in first}
    shares = _on_host(weights) if isinstance(weights, Tensor) else weights
    results = aggregate_layers(layers, len(updates), _on_host, loss, shares, spatial)
    # A copy keeps the modules' versions, which `load_state_dict` reads from an attribute.
    combined = copy.copy(first) if isinstance(first, dict) else {}
    for result, (key, like) in zip(results, first.items(), strict=True):
        combined[key] = torch.from_numpy(result).to(like.device, like.dtype)
    return combined


def _on_host(x: Tensor) -> Any:
    return _widened(x.detach()).numpy(force=True)


def _as_result(result: Tensor, input: Tensor) -> Tensor:
    if result.dtype == input.dtype:
        return result
    device = input.device.type
    is_autocast = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    return result.to(working_type(input) if is_autocast else input.dtype)


def _widened(x: Tensor | None) -> Any:
    """NumPy has no bfloat16. Integers stay exact."""
    return x.to(working_type(x)) if x is not None and x.is_floating_point() else x


def _require_real(value: object, name: str) -> None:
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(value).__name__}")
    if value.is_complex():
        raise TypeError(f"{name} must hold real numbers, not {value.dtype}")


def _as_tensor(value: Any, name: str, like: Tensor) -> Any:
    if isinstance(value, numbers.Real):
        return torch.full((), float(value), dtype=working_type(like), device=like.device)
    if value is not None or name == "target":
        _require_real(value, name)
    return value


def _as_scale(scale: Any, like: Tensor) -> Any:
    if isinstance(scale, str) or shapes.is_unit(scale):
        return None
    if isinstance(scale, numbers.Real):
        scale = float(scale)
    else:
        _require_real(scale, "scale")
    # A product leaves a changing number symbolic, and brings a scalar to the device with no wait.
    return torch.ones((), dtype=working_type(like), device=like.device) * scale
