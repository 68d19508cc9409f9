// Elementwise operators, reductions, layout and indexing. cases.c explains the format.

// A guard that others imply is not kept.
(%a: tensor<?x?xf32>, %b: tensor<?xf32>, %c: tensor<5xf32>)
%0 = tosa.add %a, %b : tensor<*xf32>
%1 = tosa.sub %b, %0 : tensor<*xf32>
%2 = tosa.maximum %1, %c : tensor<*xf32>
? signature
> guard: s1 broadcasts with s2  (tosa.add, line 2)
> guard: broadcast(s1, s2) broadcasts with 5
> not strict TOSA: ranks that differ
> !tosa.sub
? graph
> %2 = maximum %1, %c : tensor<s0x5xf32>
? graph 3x1xf32 5xf32 5xf32
> %0 = add %a, %b : tensor<3x5xf32>
? graph 3x13xf32 17xf32 5xf32
> input error 2:6: tosa.add: extents 13 and 17 do not broadcast on axis 1
? graph strict
> model error 2:6: tosa.add: its operands differ in rank

(%c: tensor<?x1xi1>, %a: tensor<1x?xf32>, %b: tensor<1x1xf32>)
%r = tosa.select %c, %a, %b : tensor<*xf32>
? graph
> tensor<s0xs1xf32>

// TOSA 1.0 text has operands of equal rank.
(%x: tensor<2x3xi32>, %m: tensor<3xi32>, %s: tensor<2x3xi8>)
%0 = tosa.add %x, %m : tensor<*xi32>
%1 = tosa.apply_scale %x, %m, %s rounding_mode<SINGLE_ROUND> : tensor<*xi32>
? mlir
> "tosa.add"
> (tensor<2x3xi32>, tensor<1x3xi32>)
> "tosa.apply_scale"
> (tensor<2x3xi32>, tensor<1x3xi32>, tensor<2x3xi8>)

(%a: tensor<2x3xf32>, %b: tensor<2x4xf32>)
%r = tosa.add %a, %b : tensor<*xf32>
? graph
> model error 2:6: tosa.add: extents 3 and 4 do not broadcast

(%x: tensor<*xf32>)
%0 = tosa.abs %x : tensor<*xf32>
%1 = tensor.cast %0 : tensor<*xf32> to tensor<?x3xf32>
? graph strict 2x3xf32
> %1 = identity %0 : tensor<2x3xf32>
? graph 2x4xf32
> input error 3:6: tensor.cast: the result has an extent of 4 on axis 1
? graph 2xf32
> model error 3:6: tensor.cast: the result is tensor<?xf32>, but is declared tensor<?x3xf32>

(%x: tensor<?x2xf32>)
? graph 3x17xf32
> input error 1:1: input 0 (x) is tensor<3x17xf32>, but @main takes tensor<?x2xf32>
? graph 3x2xf64
> input error 1:1: input 0 (x) is tensor<3x2xf64>
? graph 0x2xf32
> input error 1:1: input 0 (x) has an extent of 0
? graph 3x2xf32 3x2xf32
> input error 1:1: @main takes 1 input, but got 2
? graph 9223372036854775807x2xf32
> input error 1:1: @main: a value is too large

(%x: tensor<2x0xf32>)
? graph
> model error 1:1: @main: axis 1 would have an extent of 0

(%a: tensor<?x5x?xf32>, %b: tensor<2x?x?xf32>)
%r = tosa.matmul %a, %b : tensor<?x?x?xf32>
? graph
> tensor<2x5xs3xf32>
? graph 2x5x17xf32 2x23x6xf32
> input error 2:6: tosa.matmul: C is 17 in A but 23 in B

(%x: tensor<?x?x?xf32>)
%t = tosa.transpose %x perms([2, 0, 1]) : tensor<*xf32>
%s = tosa.reduce_sum %x axis(1) : tensor<*xf32>
%m = tosa.argmax %x axis(1) : tensor<*xi32>
%v = tosa.reverse %x axis(2) : tensor<*xf32>
? graph strict 10x11x12xf32
> tensor<12x10x11xf32>
> tensor<10x1x12xf32>
> tensor<10x12xi32>
> tensor<10x11x12xf32>

(%x: tensor<10x11x12xf32>)
%r = tosa.transpose %x perms([2, 0, 1]) : tensor<11x12x10xf32>
? graph
> model error 2:6: tosa.transpose: the result is tensor<12x10x11xf32>, but is declared tensor<11x12x10xf32>

(%x: tensor<2x3xf32>)
%r = tosa.transpose %x perms([1, 1]) : tensor<*xf32>
? graph
> model error 2:6: tosa.transpose: perms holds 1 twice

(%x: tensor<2x3xf32>)
%r = tosa.reduce_max %x axis(2) : tensor<*xf32>
? graph
> model error 2:6: tosa.reduce_max: axis 2 is out of range for rank 2

(%a: tensor<?x?xf32>, %b: tensor<3x?xf32>)
%r = tosa.concat %a, %b, %a axis(1) : tensor<*xf32>
? graph
> tensor<3x(2*s1 + s2)xf32>
? graph 13x1xf32 3x1xf32
> input error 2:6: tosa.concat: extents 13 and 3 differ on axis 0

(%x: tensor<?x?x2xf32>)
%shape = tosa.const_shape values(dense<[-1, 14]> : tensor<2xindex>) : !tosa.shape<2>
%r = tosa.reshape %x, %shape : tensor<*xf32>
? graph 7x3x2xf32
> tensor<3x14xf32>
? graph 5x3x2xf32
> input error 3:6: tosa.reshape: the input's 30 elements are no multiple of 14
? graph 4611686018427387904x4x2xf32
> input error 3:6: tosa.reshape: an extent overflows
? graph strict
> model error 3:6: tosa.reshape: an extent is given as -1

(%x: tensor<?x6xf32>)
%0 = tosa.reshape %x new_shape([-1, -1]) : tensor<?x2xf32>
%1 = tosa.reshape %x new_shape([-1, -1]) : tensor<?x?xf32>
? graph
> model error 3:6: tosa.reshape: only one extent of the shape may be -1

(%x: tensor<1x1xf32>)
%shape = tosa.const_shape values(dense<> : tensor<0xindex>) : !tosa.shape<0>
%r = tosa.reshape %x, %shape : tensor<*xf32>
? graph strict
> %r = reshape %x, %shape : tensor<f32>

(%x: tensor<?x?xf32>, %start: !tosa.shape<2>)
%size = tosa.const_shape values(dense<[-1, 2]> : tensor<2xindex>) : !tosa.shape<2>
%r = tosa.slice %x, %start, %size : tensor<*xf32>
? graph 6x9xf32 shape=1,3
> tensor<5x2xf32>
? graph 6x4xf32 shape=1,3
> input error 3:6: tosa.slice: the slice ends at 5 on axis 1, but the input ends at 4
? graph 6x4xf32 shape=-1,0
> input error 3:6: tosa.slice: start is -1 on axis 0
? graph 6x4xf32 shape=6,0
> input error 3:6: tosa.slice: axis 0 would have an extent of 0

(%x: tensor<?x3xf32>, %padding: !tosa.shape<4>, %multiples: !tosa.shape<2>, %value: tensor<1xf32>)
%0 = tosa.pad %x, %padding, %value : tensor<*xf32>
%1 = tosa.tile %x, %multiples : tensor<*xf32>
? graph strict 4x3xf32 shape=1,0,2,3 shape=2,5 1xf32
> tensor<5x8xf32>
> tensor<8x15xf32>
? graph 4x3xf32 shape=1,0,-1,3 shape=2,5 1xf32
> input error 2:6: tosa.pad: padding is -1 on axis 1
? graph 4x3xf32 shape=0,0,0,0 shape=2147483647,2147483647 1xf32
> input error 3:6: tosa.tile: a value is too large: 8589934588x6442450941xf32

// Values of the same dynamic extents share a guard on their size, which must suit the largest.
(%x: tensor<?x1xf32>)
%0 = tosa.tile %x multiples([1, 1048576]) : tensor<*xf32>
%1 = tosa.abs %x : tensor<*xf32>
? signature
> !guard
> level: 8K, for inputs that keep within it
? signature 16777216x1xf32
> level: none, since a tensor's size
? graph 16777217x1xf32
> input error 2:6: tosa.tile: a value is too large

(%values: tensor<?x?x?xf32>, %indices: tensor<?x?xi32>, %rows: tensor<?x?x?xf32>)
%0 = tosa.gather %values, %indices : tensor<*xf32>
%1 = tosa.scatter %values, %indices, %rows : tensor<*xf32>
? graph strict 2x9x5xf32 2x4xi32 2x4x5xf32
> tensor<2x4x5xf32>
> tensor<2x9x5xf32>
? graph 2x9x5xf32 2x4xi32 2x3x5xf32
> input error 3:6: tosa.scatter: W is 4 in indices but 3 in input

(%x: tensor<?xi16>, %table: tensor<?xi16>)
%r = tosa.table %x, %table : tensor<*xi32>
? graph 7xi16 513xi16
> tensor<7xi32>
? graph 7xi16 256xi16
> input error 2:6: tosa.table: the table holds 256, but must hold 513

(%x: tensor<?x?x12xf32>, %s: !tosa.shape<1>)
%a = tosa.dim %x axis(0) : !tosa.shape<1>
%b = tosa.dim %x axis(1) : !tosa.shape<1>
%sum = tosa.add_shape %a, %b : !tosa.shape<1>
%difference = tosa.sub_shape %a, %b : !tosa.shape<1>
%product = tosa.mul_shape %a, %b : !tosa.shape<1>
%floor = tosa.div_floor_shape %a, %s : !tosa.shape<1>
%ceil = tosa.div_ceil_shape %a, %s : !tosa.shape<1>
%mod = tosa.mod_shape %a, %s : !tosa.shape<1>
%max = tosa.max_shape %a, %b : !tosa.shape<1>
%min = tosa.min_shape %a, %b : !tosa.shape<1>
%exp = tosa.exp2_shape %s : !tosa.shape<1>
%down = tosa.log2_floor_shape %a : !tosa.shape<1>
%up = tosa.log2_ceil_shape %a : !tosa.shape<1>
%all = tosa.concat_shape %sum, %difference, %product, %floor, %ceil, %mod, %max, %min, %exp, %down, %up : !tosa.shape<11>
%two = tosa.const values(dense<2> : tensor<1xi32>) : tensor<1xi32>
%part = tosa.slice_shape %all, %two, %two : !tosa.shape<2>
? graph strict 11x13x12xf32 shape=4
> [24, -2, 143, 2, 3, 3, 13, 11, 16, 3, 4]
> [143, 2]
? graph 8x1x12xf32 shape=4
> [9, 7, 8, 2, 2, 0, 8, 1, 16, 3, 3]
? graph 11x13x12xf32 shape=0
> input error 7:10: tosa.div_floor_shape: input2 holds 0
? graph 11x13x12xf32 shape=63
> input error 12:8: tosa.exp2_shape: 2 to the power of 63 is too large

(%a: !tosa.shape<2>, %b: !tosa.shape<2>)
tosa.assert_equal_shape %a, %b allow_broadcast(true) : (!tosa.shape<2>, !tosa.shape<2>) -> ()
? signature shape=1,3 shape=5,3
> EXT-SHAPE
? graph shape=2,3 shape=5,3
> input error 2:1: tosa.assert_equal_shape: extents 2 and 5 do not broadcast
