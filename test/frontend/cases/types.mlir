// Element types, zero points and attributes. cases.c explains the format.

(%a: tensor<1x2x2xi32>, %z: tensor<1xi32>)
%r = tosa.matmul %a, %a, %z, %z : tensor<*xi32>
? signature
> not strict TOSA: types outside the tables
? graph strict
> model error 2:6: tosa.matmul: its types are i32 and i32 to i32, which strict TOSA does not allow

(%x: tensor<2xi32>)
%r = tosa.exp %x : tensor<*xi32>
? graph
> model error 2:6: tosa.exp: it is not defined on i32

(%a: tensor<2xf32>, %b: tensor<2xf16>)
%r = tosa.add %a, %b : tensor<*xf32>
? graph
> model error 2:6: tosa.add: input2 is tensor<2xf16>, but must hold f32

(%a: tensor<2xf32>)
%r = tosa.equal %a, %a : tensor<2xf32>
? graph
> model error 2:6: tosa.equal: output is tensor<2xf32>, but must hold i1

(%a: tensor<2xf32>)
%r = tosa.add %a : tensor<2xf32>
? graph
> model error 2:6: tosa.add: expected 2 operands, but found 1

(%a: tensor<2xbf16>, %b: tensor<2xi64>)
%0 = tosa.cast %a : tensor<2xf8E5M2>
%1 = tosa.abs %b : tensor<2xi64>
? signature strict
> needs: PRO-INT, PRO-FP, EXT-INT64, EXT-BF16, EXT-FP8E5M2

(%a: tensor<2xi32>)
%r = tosa.add %a, %a : tensor<2xi32>
? signature
> needs: PRO-INT or PRO-FP

(%x: tensor<2xi16>)
%z = tosa.const values(dense<3> : tensor<1xi16>) : tensor<1xi16>
%r = tosa.negate %x, %z, %z : tensor<2xi16>
? graph
> model error 3:6: tosa.negate: input1_zp must be 0 for i16

(%x: tensor<2xf32>)
%z = tosa.const values(dense<0> : tensor<1xi32>) : tensor<1xi32>
%r = tosa.negate %x, %z, %z : tensor<2xf32>
? values
> input1_zp f32: 0;
? graph strict
> model error 3:6: tosa.negate: input1_zp holds i32 in place of f32

(%x: tensor<2xf32>)
%r = tosa.mul %x, %x shift(1) : tensor<2xf32>
? graph
> model error 2:6: tosa.mul: shift is 1, but must be 0 for floats

// An unsigned tensor gets a zero point of its own type, with the same bits.
(%x: tensor<?x?xui8>, %m: tensor<3xi32>, %s: tensor<3xi8>)
%z = tosa.const values(dense<-128> : tensor<1xi8>) : tensor<1xi8>
%r = tosa.rescale %x, %m, %s, %z, %z scale32(true) rounding_mode<INEXACT_ROUND> per_channel(true) input_unsigned(true) output_unsigned(false) : tensor<*xi8>
? graph strict
> %input_zp = const 128 : tensor<1xui8>
> rescale %x, %m, %s, %input_zp, %z {scale32, per_channel, input_unsigned} : tensor<s0x3xi8>
? signature
> EXT-INEXACTROUND
? graph 2x4xui8 3xi32 3xi8
> input error 3:6: tosa.rescale: multiplier holds 3, but must hold 4

(%x: tensor<2xui8>, %m: tensor<1xi32>, %z: tensor<1xi8>)
%r = tosa.rescale %x, %m, %z, %z, %z scale32(true) rounding_mode<SINGLE_ROUND> per_channel(false) input_unsigned(true) output_unsigned(false) : tensor<2xi8>
? signature strict
> EXT-DYNAMIC
> !not strict

(%x: tensor<2x!quant.uniform<u16:f32, 0.5:32768>>)
%r = tosa.rescale %x {multiplier = [16384], shift = [14], input_zp = 32768, output_zp = 0, scale32 = false, double_round = false, per_channel = false} : tensor<2x!quant.uniform<i8<-127:127>:f32, 1.0>>
? graph
> const 16384 : tensor<1xi16>
> const 32768 : tensor<1xui16>
> {input_unsigned} : tensor<2xi8>

(%x: tensor<2xui16>)
%r = tosa.rescale %x {multiplier = [1], shift = [14], input_zp = 5, scale32 = true, double_round = false, per_channel = false} : tensor<2xi8>
? graph
> model error 2:6: tosa.rescale: input_zp must be 0 or 32768

(%x: tensor<2xi32>)
%r = tosa.rescale %x {multiplier = [1], shift = [14], scale32 = false, double_round = true, per_channel = false} : tensor<2xi8>
? graph
> model error 2:6: tosa.rescale: DOUBLE_ROUND needs scale32

(%x: tensor<2xi32>)
%r = tosa.rescale %x {multiplier = [1], shift = [14], scale32 = true, double_round = true, per_channel = false, output_unsigned = true} : tensor<2xi8>
? graph
> model error 2:6: tosa.rescale: output_unsigned cannot be true for i32 to i8

(%x: tensor<2xi8>)
%r = tosa.cast %x input_unsigned(true) : tensor<2xf32>
? graph
> cast %x : tensor<2xui8>
> tensor<2xf32>

(%x: tensor<2xf32>)
%r = tosa.clamp %x min_val(1.0 : f32) max_val(0.5 : f32) : tensor<2xf32>
? graph
> model error 2:6: tosa.clamp: max_val is less than min_val

(%x: tensor<2xf32>)
%r = tosa.clamp %x min_val(0x7FC00000 : f32) max_val(0.5 : f32) : tensor<2xf32>
? graph
> model error 2:6: tosa.clamp: min_val or max_val is NaN

(%x: tensor<2xf32>)
%r = tosa.maximum %x, %x nan_mode<SOMETIMES> : tensor<2xf32>
? graph
> model error 2:6: tosa.maximum: nan_mode is SOMETIMES, but must be PROPAGATE or IGNORE

(%x: tensor<2xf32>)
%r = tosa.reduce_sum %x : tensor<1xf32>
? graph
> model error 2:6: tosa.reduce_sum: the attribute axis is missing

(%x: tensor<2xf32>)
%r = tosa.abs %x {my.map = affine_map<(d0) -> (d0)>, flag} : tensor<2xf32>
? signature
> not strict TOSA: unknown attributes
? graph strict
> model error 2:6: tosa.abs: it has an attribute my.map

// Each kind of attribute, from its default through to TOSA 1.0 text.
(%x: tensor<1x4x4x1xi8>, %s: !tosa.shape<1>)
%0 = tosa.avg_pool2d %x {kernel = [2, 3]}
%1 = tosa.clamp %x {min_val = -1, max_val = 5, nan_mode = IGNORE}
%2 = tosa.transpose %x {perms = [0, 2, 1, 3]}
%3 = tosa.reduce_max %x {axis = 2}
%4 = tosa.rescale %x, [1], [14] -> i8
%5 = tosa.custom %x {operator_name = "f"} -> tensor<2xi8>
tosa.assert_equal_shape %s, %s
? mlir shorthand
> <{kernel = array<i64: 2, 3>, stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, acc_type = i32}>
> <{min_val = -1 : i8, max_val = 5 : i8, nan_mode = #tosa.nan_mode<IGNORE>}>
> <{perms = array<i32: 0, 2, 1, 3>}>
> <{axis = 2 : i32, nan_mode = #tosa.nan_mode<PROPAGATE>}>
> <{scale32 = true, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, per_channel = false,
> <{operator_name = "f", domain_name = "", implementation_attrs = ""}>

(%x: tensor<32xf4E2M1FN>)
? graph
> model error 1:31: the block-scaled type f4E2M1FN is not supported

(%x: tensor<32xf32>)
%r = tosa.cast_to_block_scaled %x
? graph
> model error 2:6: tosa.cast_to_block_scaled: block-scaled operators are not supported
