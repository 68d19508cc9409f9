"""Which cases to generate. A suite is a list of batches."""

from collections import defaultdict
from functools import partial

import variables
from arm import CONFIG, Batch, as_arm_selects
from rows import OPERATORS
from tosa_tools.generator.tosa_utils import dtypeStr, isSpecialTest

GENERATED = [op for op in OPERATORS if op in CONFIG]
FULL_RANGE = "--fp-values-range=-max,max"

# Sizes for a sample. A float dot product is judged only if it has 1,000 results or more.
SAMPLE_SIZES = {
    "avg_pool2d": "--target-shape 2,11,13,9 --max-batch-size 2",
    "max_pool2d": "--target-shape 2,7,9,19",
    "conv2d": "--target-shape 2,11,12,5 --tensor-dim-range 7,20 --conv-kernel 3,2",
    "conv3d": "--target-shape 1,5,7,8,3 --tensor-dim-range 9,20 --conv-kernel 2,1,2",
    "depthwise_conv2d": "--target-shape 1,11,12,19 --tensor-dim-range 1,4 --conv-kernel 3,3",
    "transpose_conv2d": "--target-shape 1,7,9,5 --tensor-dim-range 9,20 --conv-kernel 3,2",
    "matmul": "--target-shape 2,29,37 --tensor-dim-range 20,50",
    "fft2d": "--target-shape 2,16,32",
    "rfft2d": "--target-shape 4,16,32",
    "reduce_sum": "--target-shape 35,33,34",
    "resize": "--tensor-dim-range 2,10 --max-resize-output-dim 64",
    # Enough elements for every 16-bit value. Far from 0, the second group's bounds say little.
    **dict.fromkeys(["log", "reciprocal", "rsqrt"], "--target-shape 257,256"),
    **dict.fromkeys(
        ["cos", "erf", "exp", "sigmoid", "sin", "tanh"],
        "--target-shape 257,256 --fp-values-range=-6,6",
    ),
}
DEFAULT_SIZES = "--tensor-dim-range 3,20 --target-rank 2 3"
ERRORS = "--test-type negative --tensor-dim-range 2,8 --conv-kernel 3,2 2,1,2"
# These have thousands of ERROR_IF cases for each type, and two types show every condition.
FEWER_ERRORS = dict.fromkeys(
    ["avg_pool2d", "max_pool2d", "pad", "resize", "slice", "transpose"], "--target-dtype int8 fp32"
)


def constant_inputs(op):
    """Lets the generator make any operand a constant, where Arm's suite does."""
    return ["--random-const-inputs"] * ("random_const_inputs" in CONFIG[op].get("support_for", []))


def some_of_each(key, count, candidates, rng):
    groups = defaultdict(list)
    for test in candidates:
        groups[key(test)].append(test)
    return [tests[i] for tests in groups.values() for i in rng.permutation(len(tests))[:count]]


def types_of(test):
    others = map(test.argsDict.get, ("acc_type", "out_type", "output_dtype", "rounding_mode"))
    return dtypeStr(test.dtypeOrListOnCreation), *map(str, others)


def in_1_0(test):
    """The generator offers some of the 1.1 draft's types whatever the version."""
    if test.opName in ("gather", "scatter") and dtypeStr(test.dtypeList[0]) == "b":
        return False
    needs = test.argsDict.get("extensions_required", ())
    return not any(word in name for name in needs for word in ("int64", "mx"))


def sample_rows(count, candidates, rng):
    """`count` ordinary cases of each type row, and `count` of each kind of special data."""

    def key(test):
        kind = test.argsDict["td_type"]
        return kind if isSpecialTest(kind) else types_of(test)

    return some_of_each(key, count, filter(in_1_0, candidates), rng)


def sample_errors(count, candidates, rng):
    legal_ranks = [test for test in candidates if len(test.shapeList[0]) <= 6]
    return some_of_each(lambda test: test.errorName, count, filter(in_1_0, legal_ranks), rng)


def sample(count):
    """Every operator, type row and ERROR_IF, at small sizes."""
    for op in GENERATED:
        sizes = SAMPLE_SIZES.get(op, DEFAULT_SIZES).split()
        yield Batch(op, [FULL_RANGE, *sizes, *constant_inputs(op)], partial(sample_rows, count))
        errors = f"{ERRORS} {FEWER_ERRORS.get(op, '')}".split()
        yield Batch(op, errors, partial(sample_errors, count))


def both_bounds(window, candidates, rng):
    """The six data sets under one padding, with and without local_bound."""
    candidates = [test for test in candidates if window.items() <= test.argsDict.items()]
    pads = sorted({test.argsDict["pad"] for test in candidates})
    pad = pads[-1] if rng.random() < 0.5 else pads[rng.integers(len(pads))]
    return [
        test.duplicateWithArgs(
            test.argStr.replace("lclbnd0", "lclbnd1").replace("lclbnd1", f"lclbnd{local:d}"),
            {**test.argsDict, "local_bound": local},
        )
        for test in candidates
        if test.argsDict["pad"] == pad
        for local in (False, True)
    ]


# (input shape, output channels, kernel, steps other than 1). Few input channels have the tightest
# bound.
WINOGRAD_LAYERS = [
    ("1,8,8,32", 48, "3,3", {}),
    ("1,17,23,16", 32, "3,3", {}),
    ("1,25,27,32", 48, "3,3", {"stride": (2, 2)}),
    ("1,8,8,128", 128, "3,3", {}),
    ("2,9,11,64", 33, "3,3", {}),
    ("1,14,14,128", 128, "3,3", {}),
    ("1,13,15,96", 80, "3,3", {}),
    ("1,28,28,64", 64, "3,3", {}),
    ("1,31,33,24", 128, "3,3", {}),
    ("1,40,40,16", 16, "3,3", {}),
    ("1,40,40,64", 48, "3,3", {}),
    ("1,40,40,128", 128, "3,3", {}),
    ("1,7,7,256", 64, "3,3", {}),
    ("1,41,39,64", 96, "3,3", {"stride": (2, 2)}),
    ("1,20,41,48", 64, "3,3", {"stride": (1, 2)}),
    ("1,41,41,16", 128, "3,3", {"stride": (2, 2)}),
    ("1,9,9,16", 64, "3,3", {}),
    ("1,30,31,32", 64, "2,2", {}),
    ("1,13,13,64", 64, "2,2", {}),
    ("1,24,23,16", 32, "4,4", {}),
    ("1,12,12,64", 48, "4,4", {}),
    ("1,40,40,32", 64, "4,4", {"stride": (2, 2)}),
    ("1,20,21,16", 16, "5,5", {}),
    ("1,20,21,64", 48, "5,5", {}),
    ("1,2,200,32", 128, "1,2", {"pad": (0, 0, 1, 1)}),
    ("1,2,200,16", 96, "1,3", {"pad": (0, 0, 1, 1)}),
    ("1,200,2,48", 32, "5,1", {"pad": (1, 1, 0, 0)}),
    ("1,25,27,16", 48, "3,3", {"dilation": (2, 2)}),
    ("1,4,14,14,16", 32, "2,3,3", {}),
    ("1,20,21,16", 8, "3,3", {}),
    ("1,40,41,8", 32, "3,3", {}),
    ("1,30,31,8", 64, "2,2", {"pad": (0, 0, 0, 0)}),
    ("1,24,23,8", 32, "4,4", {}),
    ("1,20,21,8", 64, "5,5", {}),
    ("1,200,2,8", 128, "5,1", {"pad": (1, 1, 0, 0)}),
    ("1,61,63,3", 64, "7,7", {"stride": (2, 2)}),
    ("1,61,63,2", 96, "7,7", {"stride": (2, 2)}),
    ("1,64,64,3", 64, "4,4", {"stride": (2, 2)}),
    ("1,62,64,2", 48, "6,6", {"stride": (2, 2)}),
    ("1,41,41,16", 32, "5,5", {"stride": (2, 2)}),
    ("1,30,31,1", 128, "9,9", {}),
    ("1,17,17,32", 32, "1,7", {"pad": (0, 0, 1, 1)}),
    ("1,3,41,41,3", 32, "2,7,7", {"stride": (1, 2, 2)}),
    ("1,20,21,32", 16, "4,4", {"stride": (2, 2), "transposed": True}),
    ("1,16,15,32", 3, "4,4", {"stride": (2, 2), "transposed": True}),
    ("1,24,24,64", 16, "3,3", {"stride": (2, 2), "transposed": True}),
    ("1,12,13,32", 24, "3,3", {"transposed": True}),
    ("16,1,1,32", 64, "4,4", {"transposed": True}),
]


def winograd(layers):
    """Convolutions with constant weights."""
    for shape, channels, kernel, steps in layers:
        ones = (1,) * len(kernel.split(","))
        window = {"stride": ones, "dilation": ones, **steps}
        arguments = (
            f"--target-shape {shape} --tensor-dim-range {channels},{channels + 1} "
            f"--target-dtype fp32 --conv-kernel {kernel} --no-special-tests "
            f"--max-conv-stride {max(window['stride'])} "
            f"--max-conv-dilation {max(window['dilation'])}"
        )
        op = f"conv{len(ones)}d"
        if window.pop("transposed", False):
            op = f"transpose_{op}"
            del window["dilation"]
            arguments += " --max-conv-padding 0"  # with padding it runs direct
        yield Batch(op, [*arguments.split(), FULL_RANGE], partial(both_bounds, window))


def words_after(option, arguments):
    for i, word in enumerate(arguments):
        if word == option:
            for value in arguments[i + 1 :]:
                if value.startswith("--"):
                    break
                yield value


def select_1_0(criteria, candidates, rng):
    return list(filter(in_1_0, as_arm_selects(criteria, candidates, rng)))


def arm_suite():
    """Arm's conformance suite for TOSA 1.0, batched as tosa_verif_conformance_generator does."""
    for op in GENERATED:
        for group in CONFIG[op]["generation"].values():
            if group.get("from_version", "").startswith("1.1"):
                continue
            choose = partial(select_1_0, group.get("selector", "default"))
            for arguments in group["generator_args"]:
                yield Batch(op, arguments + constant_inputs(op), choose)
            if not group.get("no_negative_tests"):
                types = words_after("--target-dtype", sum(group["generator_args"], []))
                arguments = [
                    *("--test-type", "negative"),
                    *("--tensor-dim-range", group.get("negative_dim_range", "1,16")),
                    *(f"--target-dtype={name}" for name in dict.fromkeys(types)),
                ]
                yield Batch(op, arguments + constant_inputs(op), choose)


def batches(suite, count):
    return {
        "sample": [*sample(count), *winograd(WINOGRAD_LAYERS[:2]), variables.Batch()],
        "winograd": [*winograd(WINOGRAD_LAYERS)],
        "full": [*arm_suite(), *sample(count), *winograd(WINOGRAD_LAYERS), variables.Batch()],
    }[suite]
