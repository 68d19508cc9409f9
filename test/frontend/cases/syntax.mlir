// The grammar of MLIR text, and its constants. cases.c explains the format.

#here = loc("net.py":3:8)
#ones = dense<1> : tensor<2xi32>
!row = tensor<?x3xf32>
module @net attributes {torch.note = {func = [1, "}"]}} {
  func.func public @forward(%x: !row {ml_program.identifier = "image"} loc(unknown), %y: !row, %z: !row) -> (!row {tf_saved_model.index_path = ["score"]}, !row) attributes {tf.entry_function = {inputs = "a,mask"}} {
    %k = "tosa.const"() <{values = #ones}> : () -> tensor<2xi32> loc(fused[#here, "b"])
    %sum = tosa.add %x, %x : (!row, !row) -> !row loc(callsite(#here at #here))
    return %x, %sum : !row, !row
  } loc(#here)
}
? signature strict
> function @forward
> input 0 (image): tensor<s0x3xf32>
> input 1 (mask)
> input 2 (z)
> output 0 (score)
> output 1 (sum)

"builtin.module"() <{sym_name = "outer"}> ({
  "func.func"() <{arg_attrs = [{torch.name = "in"}], function_type = (tensor<?xf32>) -> tensor<4xf32>, sym_name = "first"}> ({
  ^bb0(%arg0: tensor<?xf32>):
    "func.return"(%arg0) : (tensor<?xf32>) -> ()
  }) : () -> ()
  "builtin.func"() ({
  ^bb0(%arg0: tensor<2xi8>):
    "std.return"(%arg0) : (tensor<2xi8>) -> ()
  }) {sym_name = "second", type = (tensor<2xi8>) -> tensor<2xi8>} : () -> ()
}) : () -> ()
? signature @first
> input 0 (in)
> guard: s0 == 4
? signature @second
> output 0 (arg0): tensor<2xi8>
? graph
> model error 0:0: there is no function @main; choose one of @first, @second

// A compiler's test file. Only the chosen function need make sense.
!t = tensor<1xf32>
func.func @twice(%x: !t) { linalg.generic ins(%x) { ^bb0: linalg.yield } return }
// -----
func.func @twice() { %broken = {
// -----
!t = tensor<2xf32>
func.func @once(%x: !t) { return }
? graph @once
> (%x: tensor<2xf32>)
? graph @twice
> model error 4:1: @twice is defined here and on line 2

// Names stay text.
func.func @"a\22\1B[2J\\é"(%x: tensor<f32>) { return }
? dot
> digraph "a??[2J?é" {
? signature
> function @a??[2J?é

// A direction override, an isolate, a bare C1 control, an overlong escape and a cut character.
func.func @"a\E2\80\AEb\E2\81\A6c\9Bd\E0\80\9Be€𝑥\E2\82"() { return }
? signature
> function @a???b???c?d???e€𝑥??
? graph @other
> model error 0:0: there is no function @other; choose one of @a???b???c?d???e€𝑥??

()
%list = arith.constant dense<[[1, -2], [255, 0x10]]> : tensor<2x2xi8>
%bool = arith.constant dense<[true, false, 1]> : tensor<3xi1>
%wide = arith.constant dense<[-9223372036854775808, 9223372036854775807]> : tensor<2xindex>
%real = arith.constant dense<[1.0e-01, -2., 0xFF800000, 3, 1.0E+39, 1.4e-45]> : tensor<6xf32>
%half = arith.constant dense<[0.1, 0x3C00]> : tensor<2xf16>
%tie = arith.constant dense<1.00000005960464477539062500000000000001> : tensor<f32>
? values
> list i8: 1 -2 -1 16;
> bool i1: 1 0 1;
> wide i64: -9223372036854775808 9223372036854775807;
> real f32: 0.100000001 -2 -inf 3 inf 1.40129846e-45;
> half f16: 0.0999755859 1;
> tie f32: 1;

()
%bits = arith.constant dense<"0x0502"> : tensor<10xi1>
%bytes = arith.constant dense<"0x0100FF"> : tensor<3xi1>
%all = arith.constant dense<"0xFF"> : tensor<100xi1>
%nibbles = arith.constant dense<"0x0F0708"> : tensor<3xi4>
%six = arith.constant dense<"0xFEFFFFFFFFFF010000000000"> : tensor<2xi48>
%splat = arith.constant dense<"0x0000C03F"> : tensor<3x3xf32>
%old = arith.constant opaque<"elided_large_const", "0xDEADBEEF"> : tensor<9xf32>
? values
> bits i1: 1 0 1 0 0 0 0 0 0 1;
> bytes i1: 1 0 1;
> all i1: 1;
> nibbles i4: -1 7 -8;
> six i48: -2 1;
> splat f32: 1.5;
> old f32: elided;

func.func @main() {
  %a = "tosa.const"() <{values = dense_resource<w_torch.int16> : tensor<2xi16>}> : () -> tensor<2xi16>
  %b = arith.constant dense_resource<w_torch.int16> : tensor<1x2xi16>
  %c = arith.constant dense_resource<__elided__> : tensor<2xi16>
  return
}
{-#
  dialect_resources: { builtin: { unused: "0xnot hex", w_torch.int16: "0x020000000100FEFF" } }
#-}
? values
> a i16: 1 -2;
> b i16: 1 -2;
> c i16: elided;

()
%c = arith.constant dense<[[1.0], [2.0, 3.0]]> : tensor<2x2xf32>
? graph
> model error 2:28: this list holds 1, but tensor<2x2xf32> needs 2

()
%c = arith.constant dense<[1, 2, 3]> : tensor<2xi8>
? graph
> model error 2:34: this list holds more than the 2

()
%c = arith.constant dense<[1]> : tensor<1000000000000xi8>
? graph
> model error 2:27: this list is too short

()
%c = arith.constant dense<256> : tensor<2xi8>
? graph
> model error 2:27: this number does not fit in i8

()
%c = arith.constant dense<"0x010203"> : tensor<2xi16>
? graph
> model error 2:27: these 3 bytes do not make a tensor<2xi16>

()
%c = tosa.const values(dense<1> : tensor<2xi8>) : tensor<3xi8>
? graph
> model error 2:6: tosa.const: the values are tensor<2xi8>, but the type is tensor<3xi8>

(%x: tensor<2xf32>)
%r = tfl.add %x, %x : tensor<2xf32>
? graph
> model error 2:6: tfl.add is not an operator of TOSA

(%x: tensor<2xf32>)
%x = tosa.abs %x : tensor<2xf32>
? graph
> model error 2:1: %x is defined twice

(%x: tensor<2xf32>)
%r = tosa.abs %x : (tensor<3xf32>) -> tensor<3xf32>
? graph
> model error 2:6: tosa.abs: %x is tensor<2xf32>, but is used as tensor<3xf32>

(%x: tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>)
? graph
> model error 1:60: a rank is past the limit of 16

func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> { return }
? graph
> model error 1:55: @main returns 0 values, but declares 1

!loop = tensor<2x!loop>
func.func @main(%x: !loop) { return }
? graph
> model error 1:18: this nests more than 64 deep

module {
  func.func @helper() { return }
? graph
> model error 1:8: the file ends before this is closed
