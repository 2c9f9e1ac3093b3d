//! The instructions for each operation on values.

use super::builder::Builder;
use super::syntax::{Ty, Value};
use sylvite_ir::{Combine, ExprId, Kind, Op, Type};

impl Builder<'_, '_> {
    pub fn arithmetic(&mut self, e: ExprId, args: &[Value]) -> Value {
        let (ir, ty) = (self.ir, self.ir.ty(e));
        if ir.op(e) == Op::Iota {
            return Value::list(ty.scalar(), 0..ty.lanes.into());
        }
        let (a, b, from) = (&args[0], &args[args.len().min(2) - 1], ir.ty(ir.arg(e, 0)));
        let pick = |float, signed, unsigned| {
            if from.is_float() {
                float
            } else if from.is_signed() {
                signed
            } else {
                unsigned
            }
        };
        let never_poison = Value::constant(Type::BOOL, 0);
        match ir.op(e) {
            Op::Likely => a.clone(),
            Op::Cast | Op::Narrow => self.cast(a, from, ty),
            Op::Truncate => {
                let whole = self.convert(if ty.is_signed() { "fptosi" } else { "fptoui" }, a, ty);
                self.pure(ty, &[&whole], format!("freeze {whole}"))
            }
            Op::Reinterpret => self.convert("bitcast", a, ty),
            Op::Add => self.binary(pick("fadd", "add", "add"), a, b),
            Op::Sub => self.binary(pick("fsub", "sub", "sub"), a, b),
            Op::Mul => self.binary(pick("fmul", "mul", "mul"), a, b),
            Op::Div if ty.is_float() => self.binary("fdiv", a, b),
            op @ (Op::Div | Op::Mod) => self.divide(op, ty, a, b, ir.as_word(ir.arg(e, 1))),
            Op::MulAdd if ir.has_fma => self.intrinsic("fma", &[a, b, &args[2]]),
            Op::MulAdd => {
                let product = self.binary("fmul", a, b);
                self.binary("fadd", &product, &args[2])
            }
            op @ (Op::Min | Op::Max) if ty.is_float() && self.shared.target.is_x86() => self.range(op, ty, a, b),
            Op::Min => self.intrinsic(pick("minnum", "smin", "umin"), &[a, b]),
            Op::Max => self.intrinsic(pick("maxnum", "smax", "umax"), &[a, b]),
            Op::Neg => self.pure(ty, &[a], format!("fneg {a}")),
            Op::Abs if ty.is_float() => self.intrinsic("fabs", &[a]),
            Op::Abs => self.intrinsic("abs", &[a, &never_poison]),
            Op::SaturatingAdd => self.intrinsic(pick("", "sadd.sat", "uadd.sat"), &[a, b]),
            Op::SaturatingSub => self.intrinsic(pick("", "ssub.sat", "usub.sat"), &[a, b]),
            Op::Eq => self.compare(pick("fcmp oeq", "icmp eq", "icmp eq"), a, b),
            Op::Lt => self.compare(pick("fcmp olt", "icmp slt", "icmp ult"), a, b),
            Op::Le => self.compare(pick("fcmp ole", "icmp sle", "icmp ule"), a, b),
            Op::Select => self.select(a, b, &args[2]),
            Op::Not => self.binary("xor", a, &Value::number(ty, -1)),
            Op::And => self.binary("and", a, b),
            Op::Or => self.binary("or", a, b),
            Op::Xor => self.binary("xor", a, b),
            Op::Shl => self.shift("shl", e, a, b),
            Op::Shr => self.shift(pick("", "ashr", "lshr"), e, a, b),
            Op::Popcount => self.intrinsic("ctpop", &[a]),
            Op::LeadingZeros => self.intrinsic("ctlz", &[a, &never_poison]),
            Op::TrailingZeros => self.intrinsic("cttz", &[a, &never_poison]),
            Op::Sqrt => self.intrinsic("sqrt", &[a]),
            Op::Floor => self.intrinsic("floor", &[a]),
            Op::Ceil => self.intrinsic("ceil", &[a]),
            Op::Round => self.intrinsic("roundeven", &[a]),
            Op::Trunc => self.intrinsic("trunc", &[a]),
            Op::Broadcast => self.broadcast(ty, a),
            Op::PairProducts => self.pair_products(ty, a, b),
            Op::FirstLanes => self.first_lanes(ty, a),
            Op::Shuffle(lanes) => self.shuffle(ty, a, b, ir.shuffle_lanes(lanes).iter().map(|&lane| lane.into())),
            Op::Permute => {
                let lane = match (ty.is_float(), ty.bits) {
                    (_, 8) => "qi",
                    (_, 16) => "hi",
                    (float, 32) => {
                        if float {
                            "ps"
                        } else {
                            "d"
                        }
                    }
                    (float, _) => {
                        if float {
                            "pd"
                        } else {
                            "q"
                        }
                    }
                };
                self.call(
                    &format!("llvm.x86.avx512.vpermi2var.{lane}.{}", u32::from(ty.bits) * u32::from(ty.lanes)),
                    ty,
                    &[a, &args[2], b],
                )
            }
            Op::Reduce(combine) => self.reduce(combine, from, a),
            op => unreachable!("lowering leaves no {op:?}"),
        }
    }

    fn broadcast(&mut self, ty: Type, a: &Value) -> Value {
        let first = self.pure(ty, &[a], format!("insertelement {} poison, {a}, i64 0", Ty::Of(ty)));
        self.shuffle(ty, &first, &first, vec![0; ty.lanes.into()])
    }

    fn first_lanes(&mut self, ty: Type, count: &Value) -> Value {
        if self.shared.target.has_avx512() && [8, 16, 32, 64].contains(&ty.lanes) {
            let bits = self.call("llvm.x86.bmi.bzhi.64", Type::U64, &[&Value::number(Type::U64, -1), count]);
            let bits = self.convert("trunc", &bits, Type::U8.with_bits(ty.lanes as u8));
            return self.convert("bitcast", &bits, ty);
        }
        let count = self.convert("trunc", count, Type::I32);
        let count = self.broadcast(Type::I32.with_lanes(ty.lanes), &count);
        self.compare("icmp slt", &Value::list(Type::I32, 0..ty.lanes.into()), &count)
    }

    fn shuffle(&mut self, ty: Type, a: &Value, b: &Value, lanes: impl IntoIterator<Item = usize>) -> Value {
        self.pure(ty, &[a, b], format!("shufflevector {a}, {b}, {}", Value::list(Type::I32, lanes)))
    }

    fn cast(&mut self, a: &Value, from: Type, to: Type) -> Value {
        match (from.is_float(), to.is_float()) {
            _ if from.is_half() => {
                let (half, single) =
                    (self.convert("bitcast", a, Ty::Half(from.lanes)), Type::F32.with_lanes(from.lanes));
                let wide = self.convert("fpext", &half, single);
                self.cast(&wide, single, to)
            }
            _ if to.is_half() => {
                let half = self.convert("fptrunc", a, Ty::Half(to.lanes));
                self.convert("bitcast", &half, to)
            }
            (float, _) if to.is_bool() => {
                self.compare(if float { "fcmp une" } else { "icmp ne" }, a, &Value::constant(from, 0))
            }
            (true, true) => self.convert(if to.bits > from.bits { "fpext" } else { "fptrunc" }, a, to),
            (true, false) => {
                let name = format!(
                    "llvm.fpto{}i.sat.{}.{}",
                    if to.is_signed() { 's' } else { 'u' },
                    Ty::Of(to).suffix(),
                    a.ty.suffix()
                );
                self.call(&name, to, &[a])
            }
            (false, true) => self.convert(if from.is_signed() { "sitofp" } else { "uitofp" }, a, to),
            _ if to.bits < from.bits => self.convert("trunc", a, to),
            _ => self.convert(if from.is_signed() { "sext" } else { "zext" }, a, to),
        }
    }

    /// Unsigned values, or an index by a power of two.
    fn divide(&mut self, op: Op, ty: Type, a: &Value, b: &Value, constant: Option<u64>) -> Value {
        match (ty.kind, constant) {
            (Kind::Index, Some(by)) if op == Op::Div => {
                self.binary("ashr", a, &Value::constant(ty, by.trailing_zeros().into()))
            }
            (Kind::Index, Some(by)) => self.binary("and", a, &Value::constant(ty, by - 1)),
            _ => {
                // The result for 0 is chosen elsewhere, but the instruction must not trap.
                let by =
                    if constant.is_some() { b.clone() } else { self.intrinsic("umax", &[b, &Value::constant(ty, 1)]) };
                self.binary(if op == Op::Div { "udiv" } else { "urem" }, a, &by)
            }
        }
    }

    fn shift(&mut self, opcode: &str, e: ExprId, a: &Value, amount: &Value) -> Value {
        let ty = self.ir.ty(e);
        if self.ir.range(self.ir.arg(e, 1)).hi < ty.bits.into() {
            return self.binary(opcode, a, amount);
        }
        let last = Value::number(ty, i64::from(ty.bits) - 1);
        if opcode == "ashr" {
            let amount = self.intrinsic("umin", &[amount, &last]);
            return self.binary(opcode, a, &amount);
        }
        let (shifted, within) = (self.binary(opcode, a, amount), self.compare("icmp ule", amount, &last));
        self.select(&within, &shifted, &Value::constant(ty, 0))
    }

    /// An operation that gives `ty` from operands of type `from`, done on each half of the lanes.
    fn by_halves(
        &mut self,
        ty: Type,
        from: Type,
        operands: [&Value; 2],
        half: impl Fn(&mut Self, Type, &Value, &Value) -> Value,
    ) -> Value {
        let count = usize::from(from.lanes / 2);
        let [low, high] = [0, count].map(|start| {
            let [a, b] =
                operands.map(|whole| self.shuffle(from.with_lanes(count as u16), whole, whole, start..start + count));
            half(self, ty.with_lanes(ty.lanes / 2), &a, &b)
        });
        self.shuffle(ty, &low, &high, 0..ty.lanes.into())
    }

    fn pair_products(&mut self, ty: Type, a: &Value, b: &Value) -> Value {
        match 4 * usize::from(ty.lanes) {
            bytes if bytes > self.shared.target.vector_bytes() => {
                self.by_halves(ty, Type::I16.with_lanes(2 * ty.lanes), [a, b], Self::pair_products)
            }
            64 => self.call("llvm.x86.avx512.pmaddw.d.512", ty, &[a, b]),
            32 => self.call("llvm.x86.avx2.pmadd.wd", ty, &[a, b]),
            _ => self.call("llvm.x86.sse2.pmadd.wd", ty, &[a, b]),
        }
    }

    /// `min` or `max` by AVX-512's `vrange`, which ignores a quiet NaN and orders zeros.
    fn range(&mut self, op: Op, ty: Type, a: &Value, b: &Value) -> Value {
        let bits = usize::from(ty.bits) * usize::from(ty.lanes);
        if bits > 512 {
            return self.by_halves(ty, ty, [a, b], |builder, half, a, b| builder.range(op, half, a, b));
        }
        // The low two bits choose the operation; 4 takes the sign from the operand that is chosen.
        let control = Value::number(Type::I32, if op == Op::Min { 4 } else { 5 });
        let (every_lane, current_rounding) =
            (Value::number(if ty.lanes == 16 { Type::I16 } else { Type::I8 }, -1), Value::number(Type::I32, 4));
        let args = [a, b, &control, a, &every_lane, &current_rounding];
        let name = format!("llvm.x86.avx512.mask.range.{}.{bits}", if ty.bits == 32 { "ps" } else { "pd" });
        self.call(&name, ty, &args[..if bits == 512 { 6 } else { 5 }])
    }

    /// Combines the lanes of a vector of type `ty`.
    pub fn reduce(&mut self, combine: Combine, ty: Type, a: &Value) -> Value {
        let prefix = if ty.is_float() {
            "f"
        } else if !matches!(combine, Combine::Min | Combine::Max) {
            ""
        } else if ty.is_signed() {
            "s"
        } else {
            "u"
        };
        let name = format!("llvm.vector.reduce.{prefix}{}.{}", format!("{combine:?}").to_lowercase(), a.ty.suffix());
        match combine {
            Combine::Add | Combine::Mul if ty.is_float() => {
                let start = Value::constant(
                    ty.scalar(),
                    sylvite_ir::eval::float_word(ty, if combine == Combine::Add { -0.0 } else { 1.0 }),
                );
                let text = self.call_text(&name, ty.scalar().into(), &[&start, a]).replacen("call", "call reassoc", 1);
                self.pure(ty.scalar(), &[a], text)
            }
            _ => self.call(&name, ty.scalar(), &[a]),
        }
    }
}
