"""The pretend GPU refuses what CUDA refuses, allows what it allows, and counts rightly."""

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

from kgel_common import devices
from tests.pretend_cuda import pretend_cuda


def on_gpu(*shape):
    return torch.ones(*shape, device="cuda")


MADE_ON_THE_DEVICE = {
    "filled": lambda: on_gpu(2),
    "from a list": lambda: torch.tensor([1.0], device="cuda"),
    "from numpy": lambda: torch.as_tensor(np.ones(2), device="cuda"),
    "moved": lambda: torch.ones(2).cuda(),
    "moved and cast": lambda: torch.ones(2).to("cuda", torch.float64),
    "moved to a tensor's device": lambda: torch.ones(2).to(on_gpu(1)),
    "like a tensor": lambda: torch.zeros_like(on_gpu(2)),
    "like the host's, but there": lambda: torch.zeros_like(torch.ones(2), device="cuda"),
    "new": lambda: on_gpu(2).new_tensor([1.0]),
    "a view": lambda: on_gpu(2, 2)[0],
    "a result": lambda: on_gpu(2).sum() * torch.tensor(2.0),
    "indexed from the host": lambda: on_gpu(3)[torch.tensor([0, 1])],
    "a module's weight": lambda: torch.nn.Linear(2, 2).to("cuda").weight.detach(),
}


@pytest.mark.parametrize("make", MADE_ON_THE_DEVICE.values(), ids=MADE_ON_THE_DEVICE)
def test_a_tensor_on_the_device_says_so_and_reaches_numpy_only_by_a_copy(gpu, make):
    tensor = make()
    assert (tensor.device, tensor.is_cuda, tensor.is_cpu) == (torch.device("cuda:0"), True, False)
    with pytest.raises(TypeError, match="to numpy"):
        tensor.numpy()
    with pytest.raises(TypeError, match="to numpy"):
        np.asarray(tensor)
    assert tensor.cpu().numpy().tolist() == tensor.tolist()


def test_a_move_copies_and_leaves_the_original_on_the_host(gpu):
    array = np.ones(2)
    original = torch.from_numpy(array)
    for moved in (original.to("cuda"), torch.as_tensor(original, device="cuda")):
        moved.zero_()
        assert moved.to("cuda") is moved
        assert torch.zeros_like(moved, device="cpu").is_cpu
    assert original.is_cpu
    assert array.tolist() == [1, 1]


MIXED = {
    "a sum": lambda: on_gpu(2) + torch.ones(2),
    "a list of tensors": lambda: torch.cat([torch.ones(2), on_gpu(2)]),
    "a module left behind": lambda: torch.nn.Linear(2, 2)(on_gpu(2)),
    "a mask": lambda: on_gpu(2).masked_fill(torch.ones(2, dtype=torch.bool), 0),
    "index_select": lambda: on_gpu(2).index_select(0, torch.tensor([0])),
    "the host's tensor indexed": lambda: torch.ones(2)[on_gpu(1).long()],
    "a total kept on the host": lambda: torch.tensor(0.0).add_(on_gpu(2).sum()),
}


@pytest.mark.parametrize("mix", MIXED.values(), ids=MIXED)
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_mixed_devices_are_refused(gpu, mix, mode):
    with mode(), pytest.raises(RuntimeError, match="device"):
        mix()


def test_a_packed_sequences_lengths_must_be_on_the_host(gpu):
    pack = torch.nn.utils.rnn.pack_padded_sequence
    assert pack(on_gpu(2, 1, 3), torch.tensor([2])).data.is_cuda
    with pytest.raises(RuntimeError, match="lengths"):
        pack(on_gpu(2, 1, 3), torch.tensor([2], device="cuda"))


def test_a_gradient_is_where_its_tensor_is(gpu):
    on_host = torch.ones(2, requires_grad=True)
    on_device = torch.tensor([2.0, 3.0], device="cuda", requires_grad=True)
    (on_host.cuda() * on_device)[1:].sum().backward()
    assert (on_host.grad.is_cpu, on_host.grad.tolist()) == (True, [0, 3])
    assert (on_device.grad.is_cuda, on_device.grad.tolist()) == (True, [0, 1])


@pytest.mark.parametrize(("own", "other"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_a_generator_serves_only_its_own_device(gpu, own, other):
    generator = torch.Generator(own)
    assert torch.rand(2, generator=generator, device=own).device.type == own
    with pytest.raises(RuntimeError, match="generator"):
        torch.rand(2, generator=generator, device=other)


def test_each_device_has_a_default_generator_and_manual_seed_seeds_both(gpu):
    torch.manual_seed(3)
    host_state = torch.get_rng_state()
    first, second = (torch.rand(4, device="cuda").tolist() for _ in range(2))
    assert first != second
    assert torch.equal(torch.get_rng_state(), host_state)
    torch.manual_seed(3)
    torch.rand(4)
    assert torch.rand(4, device="cuda").tolist() == first


COUNTS = {
    "work on the host": (lambda x: torch.ones(2).sum().item(), 0, 0, 0),
    "two operators": (lambda x: (x + 1).sum(), 2, 0, 0),
    "views and allocation": (lambda x: (x.view(2, 2).T[0], x.new_empty(2)), 0, 0, 0),
    "item": (lambda x: x[0].item(), 0, 1, 0),
    "a condition": (lambda x: bool(x[0]), 0, 1, 0),
    "a shape that depends on the data": (lambda x: x.nonzero(), 1, 1, 0),
    "a mask": (lambda x: x[x > 0], 2, 1, 0),
    "synchronize": (lambda x: torch.cuda.synchronize(), 0, 1, 0),
    "tolist": (lambda x: x.tolist(), 0, 1, 1),
    "a list to the device": (lambda x: torch.tensor([1], device="cuda"), 0, 1, 1),
    "indices on the host": (lambda x: x[torch.tensor([1, 2])], 1, 1, 1),
    "indices in a list": (lambda x: x[[1, 2]], 1, 1, 1),
    "a number written": (lambda x: x.__setitem__(slice(2), 0), 1, 0, 0),
    "copy_": (lambda x: x.copy_(torch.ones(4)), 0, 1, 1),
    "a copy that does not block": (lambda x: x.to("cpu", non_blocking=True), 0, 0, 1),
}
"""Some work on a tensor of the device's, with its launches, waits and copies."""


@pytest.mark.parametrize("case", COUNTS)
def test_launches_waits_and_copies_are_counted(gpu, case):
    work, *expected = COUNTS[case]
    tensor = on_gpu(4)
    gpu.reset()
    work(tensor)
    assert [counts.total() for counts in (gpu.launches, gpu.waits, gpu.copies)] == expected


@triton.jit
def double(values, count: tl.constexpr):
    places = values + tl.program_id(0) * count + tl.arange(0, count)
    tl.store(places, 2 * tl.load(places))


def test_a_triton_kernel_is_one_launch_and_takes_only_the_devices_tensors(gpu):
    tensor = on_gpu(4)
    gpu.reset()
    double[(2,)](tensor, 2)
    assert (gpu.launches, gpu.waits, gpu.copies) == ({"double": 1}, {}, {})
    assert tensor.is_cuda
    assert tensor.tolist() == [2, 2, 2, 2]
    with pytest.raises(ValueError, match="cpu tensor"):
        double[(2,)](torch.ones(4), 2)


def test_a_tensor_that_does_not_fit_is_out_of_memory(gpu):
    gpu.free_memory = 40
    assert torch.cuda.mem_get_info()[0] == on_gpu(10).nbytes
    for make in (lambda: on_gpu(11), torch.ones(11).cuda):
        with pytest.raises(torch.OutOfMemoryError):
            make()


def test_mixed_precision_rounds(gpu):
    with torch.autocast("cuda", torch.bfloat16):
        assert (on_gpu(2, 2) @ on_gpu(2, 2)).dtype == torch.bfloat16


def test_kgel_finds_the_gpu_only_while_the_pretence_lasts():
    before = devices.pick_device("auto"), torch.cuda.is_available(), torch.Generator
    with pretend_cuda():
        assert devices.pick_device("auto") == "cuda"
    assert (devices.pick_device("auto"), torch.cuda.is_available(), torch.Generator) == before
