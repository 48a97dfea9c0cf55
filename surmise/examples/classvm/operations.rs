//! What instructions mean, apart from control. Compiled code calls [`Vm::operate`] for the rare ones.

use std::cell::Cell;
use std::cmp::Reverse;

use surmise::jit::Stack;

use crate::bytecode::{ARRAY, Binary, Builtin, ClassId, Kind, MethodId, Op, STRING, closure_class};
use crate::feedback::{DOUBLE, OTHER, RAN, Site};
use crate::object::{FIELDS, ITEMS, Object, WORD};
use crate::value::{Fault, Value};
use crate::vm::{Method, Vm};

/// The most elements of an array.
const LENGTH_LIMIT: u32 = 1 << 26;

#[inline(always)]
pub fn binary(op: Binary, x: Value, y: Value, site: &Site) -> Result<Value, Fault> {
    let on_ints = x.as_int().zip(y.as_int()).and_then(|(x, y)| on_ints(op, x, y));
    if let Some(result) = on_ints {
        site.note(RAN);
        return Ok(result);
    }
    let Some((a, b)) = x.as_number().zip(y.as_number()) else {
        site.note(RAN | OTHER);
        return if op == Binary::Eq { Ok((x == y).into()) } else { Err(Fault::Type) };
    };
    site.note(RAN | DOUBLE);
    Ok(match op {
        Binary::Add => (a + b).into(),
        Binary::Sub => (a - b).into(),
        Binary::Mul => (a * b).into(),
        Binary::Div => (a / b).into(),
        Binary::Rem => (a % b).into(),
        Binary::Eq => (a == b).into(),
        Binary::Lt => (a < b).into(),
        Binary::Le => (a <= b).into(),
        Binary::Gt => (a > b).into(),
        Binary::Ge => (a >= b).into(),
        _ => self::on_ints(op, x.to_int()?, y.to_int()?).expect("bits never overflow"),
    })
}

/// The result, unless it takes doubles to get it right.
#[inline(always)]
fn on_ints(op: Binary, x: i32, y: i32) -> Option<Value> {
    Some(match op {
        Binary::Add => x.checked_add(y)?.into(),
        Binary::Sub => x.checked_sub(y)?.into(),
        Binary::Mul => x.checked_mul(y).filter(|&product| product != 0 || (x ^ y) >= 0)?.into(),
        Binary::Rem if x >= 0 && y > 0 => (x % y).into(),
        Binary::Div | Binary::Rem => return None,
        Binary::And => (x & y).into(),
        Binary::Or => (x | y).into(),
        Binary::Xor => (x ^ y).into(),
        Binary::Shl => x.wrapping_shl(y as u32).into(),
        Binary::Shr => x.wrapping_shr(y as u32).into(),
        Binary::Eq => (x == y).into(),
        Binary::Lt => (x < y).into(),
        Binary::Le => (x <= y).into(),
        Binary::Gt => (x > y).into(),
        Binary::Ge => (x >= y).into(),
    })
}

/// `value` as an instance of `class`.
#[inline(always)]
pub fn cast(value: Value, class: ClassId) -> Result<Object, Fault> {
    value.as_object().filter(|object| object.class().is(class)).ok_or(Fault::Type)
}

#[inline(always)]
pub fn element<'a>(array: Object, index: Value, site: &Site) -> Result<&'a Cell<Value>, Fault> {
    if index.as_int().is_none() {
        site.note(DOUBLE);
    }
    let index = index.to_int()? as u32;
    if index < array.length().get() { Ok(array.item(index)) } else { Err(Fault::Bounds) }
}

impl Vm {
    /// Runs [`Op::New`], [`Op::Binary`] or [`Op::Builtin`]. None needs an object once it allocates.
    pub fn operate(&self, op: Op, [x, y]: [Value; 2], site: &Site) -> Result<Value, Fault> {
        Ok(match op {
            Op::New(class) => self.new_instance(class)?,
            Op::Binary(op) => binary(op, x, y, site)?,
            Op::Builtin(Builtin::Len) => (cast(x, ARRAY)?.length().get() as i32).into(),
            Op::Builtin(Builtin::Sqrt) => x.as_number().ok_or(Fault::Type)?.sqrt().into(),
            Op::Builtin(Builtin::Int) => (x.as_number().ok_or(Fault::Type)? as i32).into(),
            Op::Builtin(Builtin::Trace) => self.new_string(&self.trace(x.to_int()? as usize))?,
            Op::Builtin(Builtin::Array) => {
                let array = self.new_array(x.to_int()? as u32)?;
                array.values().iter().for_each(|element| element.set(Value::NULL));
                array.into()
            }
            Op::Builtin(Builtin::Print) => {
                *self.output.borrow_mut() += &(self.display(x) + "\n");
                Value::NULL
            }
            _ => unreachable!("each tier runs {op:?} by itself"),
        })
    }

    #[inline]
    fn new_object(&self, class: ClassId, words: usize) -> Result<Object, Fault> {
        let class = self.class(class);
        self.allocate(words * WORD).inspect(|object| object.header().set(class.address()))
    }

    #[inline]
    pub fn new_instance(&self, class: ClassId) -> Result<Value, Fault> {
        let fields = self.program.class(class).fields;
        let object = self.new_object(class, FIELDS + fields as usize)?;
        (0..fields).for_each(|index| object.field(index).set(Value::NULL));
        Ok(object.into())
    }

    /// An array whose elements are yet to be stored.
    pub fn new_array(&self, length: u32) -> Result<Object, Fault> {
        if length > LENGTH_LIMIT {
            return Err(Fault::Bounds);
        }
        self.new_object(ARRAY, ITEMS + length as usize).inspect(|array| array.length().set(length))
    }

    /// A closure whose captured values are yet to be stored.
    pub fn new_closure(&self, method: &Method) -> Result<Object, Fault> {
        let class = closure_class(self.program.method(method.id).params);
        let closure = self.new_object(class, ITEMS + method.captures as usize)?;
        closure.method().set(method);
        Ok(closure)
    }

    pub fn new_string(&self, text: &str) -> Result<Value, Fault> {
        let string = self.new_object(STRING, ITEMS + text.len().div_ceil(WORD))?;
        string.length().set(text.len() as u32);
        string.bytes().iter().zip(text.bytes()).for_each(|(place, byte)| place.set(byte));
        Ok(string.into())
    }

    pub fn display(&self, value: Value) -> String {
        match (value.as_number(), value.as_object()) {
            (Some(number), _) => number.to_string(),
            (_, Some(string)) if string.class().kind == Kind::String => {
                let bytes: Vec<_> = string.bytes().iter().map(Cell::get).collect();
                String::from_utf8_lossy(&bytes).into()
            }
            (_, Some(object)) => format!("<{}>", self.program.class(object.class().id).name),
            _ if value == Value::NULL => "null".into(),
            _ => value.is_true().to_string(),
        }
    }

    /// The innermost `count` calls that are under way, whichever tier runs each.
    fn trace(&self, count: usize) -> String {
        let frames = self.frames.borrow();
        let interpreted = frames.iter().rev().map(|it| (it.level, it.method, it.offset));
        // SAFETY: the stack is this thread's, and all calls into the VM are helpers.
        let compiled = unsafe { Stack::current().sources() }
            .into_iter()
            .map(|it| (self.level.get() - it.entries, self.method_at(it.function).id, it.position));
        // On each level, compiled code has called the interpreter.
        let mut calls: Vec<(usize, MethodId, u32)> = interpreted.chain(compiled).collect();
        calls.sort_by_key(|&(level, ..)| Reverse(level));
        let places = calls.iter().map(|&(_, method, offset)| self.program.locate(method, offset));
        places.take(count).collect::<Vec<_>>().join(", ")
    }

    /// The method at `address`.
    pub fn method_at(&self, address: usize) -> &Method {
        &self.methods[(address - self.methods.as_ptr() as usize) / size_of::<Method>()]
    }
}
