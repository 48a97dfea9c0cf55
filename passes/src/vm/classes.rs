//! Type tests and method lookup.

use surmise_ir::{Access, Builder, ClassTest, Heap, Helper, Loop, Op, Type, Value};

/// Where a VM's classes keep what is needed. Offsets are those of pointers in a class. Classes do
/// not move, and what they point to does not change while they have instances.
#[derive(Clone, Copy, Debug, Default)]
pub struct Classes {
    /// The field of an object that holds its class, for `refine` to tell anything about that.
    pub field: Option<Access>,
    /// For [`ClassTest::Hierarchy`]: the superclass, or null.
    pub superclass: Option<i32>,
    /// For `virtual_method`: an array of methods.
    pub methods: Option<i32>,
    /// For `interface_method` and [`ClassTest::Interface`]: an array of pairs that ends in a null.
    /// Each is an interface, and the class's array of methods for it.
    pub interfaces: Option<i32>,
    /// For [`ClassTest::Array`]: the class of the elements, or null if it is no array.
    pub element: Option<i32>,
    /// For [`ClassTest::Array`] and [`ClassTest::Unknown`]: a C function
    /// `fn(class: ptr, target: ptr) -> i32` that gives 0 or 1.
    pub is_subclass: Option<Helper>,
}

/// The name of a part that is missing.
type Built = Result<Value, &'static str>;

fn follow(builder: &mut Builder<'_>, pointer: Value, offset: i32) -> Value {
    builder.load(Type::Ptr, pointer, Access::new(Heap::IMMUTABLE, offset))
}

impl Classes {
    pub(crate) fn virtual_method(
        &self,
        builder: &mut Builder<'_>,
        class: Value,
        offset: i32,
    ) -> Built {
        let table = follow(builder, class, self.methods.ok_or("classes.methods")?);
        Ok(follow(builder, table, offset))
    }

    /// `word` is the size of a pointer.
    pub(crate) fn interface_method(
        &self,
        builder: &mut Builder<'_>,
        [class, interface]: [Value; 2],
        offset: i32,
        word: i32,
    ) -> Built {
        let first = follow(builder, class, self.interfaces.ok_or("classes.interfaces")?);
        builder.set_local(0, first);
        let search = builder.begin_loop(Loop::Assigning(&[0]));
        let pair = builder.local(0);
        let found = follow(builder, pair, 0);
        let is_found = builder.binary(Op::Eq, found, interface);
        builder.begin_if(is_found);
        builder.break_(search);
        builder.end();
        let next = builder.binary_with(Op::Add, pair, (2 * word).into());
        builder.set_local(0, next);
        builder.end();
        let table = follow(builder, pair, word);
        Ok(follow(builder, table, offset))
    }

    pub(crate) fn test(
        &self,
        builder: &mut Builder<'_>,
        [class, target]: [Value; 2],
        test: ClassTest,
        word: i32,
    ) -> Built {
        if test == ClassTest::Exact {
            return Ok(builder.binary(Op::Eq, class, target));
        }
        let done = builder.scoped_label(0, 1);
        let answer_if_equal = |builder: &mut Builder<'_>, x, y, answer: bool| {
            let (answer, is_equal) = (builder.i32(answer.into()), builder.binary(Op::Eq, x, y));
            builder.push(answer);
            builder.jump_if(is_equal, done);
            builder.discard(1);
        };
        let null = builder.constant(Type::Ptr, 0);
        answer_if_equal(builder, class, target, true);
        match test {
            ClassTest::Hierarchy | ClassTest::Interface => {
                let (start, link) = match test {
                    ClassTest::Hierarchy => (class, self.superclass.ok_or("classes.superclass")?),
                    _ => (follow(builder, class, self.interfaces.ok_or("classes.interfaces")?), 0),
                };
                builder.set_local(0, start);
                builder.begin_loop(Loop::Assigning(&[0]));
                let place = builder.local(0);
                let found = follow(builder, place, link);
                answer_if_equal(builder, found, target, true);
                answer_if_equal(builder, found, null, false);
                let is_chain = test == ClassTest::Hierarchy;
                let next = if is_chain {
                    found
                } else {
                    builder.binary_with(Op::Add, place, (2 * word).into())
                };
                builder.set_local(0, next);
                builder.end();
            }
            _ => {
                if test == ClassTest::Array {
                    let element = follow(builder, class, self.element.ok_or("classes.element")?);
                    answer_if_equal(builder, element, null, false);
                }
                let slow = builder.label();
                builder.mark_cold(slow);
                builder.bind(slow);
                let helper = self.is_subclass.ok_or("classes.is_subclass")?;
                let answer = builder.call_helper(helper, &[class, target]);
                builder.push(answer);
            }
        }
        builder.bind(done);
        Ok(builder.pop())
    }
}
