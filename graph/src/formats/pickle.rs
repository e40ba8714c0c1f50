//! Python's binary pickles, read as plain data. A call that a pickle asks for is only noted.
//!
//! Objects live in one table and refer to each other by position, so sharing costs nothing and
//! nesting needs no recursion. `serde-pickle` cannot read the `defaultdict` in Planetoid's graphs.

use std::collections::HashMap;

use crate::Result;
use crate::error::{ensure, refuse};

/// An object's position in the table.
pub(super) type Id = usize;

enum Object<'a> {
    /// An integer or a bool.
    Integer(i64),
    /// A string of either kind.
    Bytes(&'a [u8]),
    /// A class or function, without its module.
    Global(&'a [u8]),
    /// A tuple or list; or a dict, as keys and values in turn.
    Items(Vec<Id>),
    /// The result of a call, with the state and items that were then given to it.
    Instance { callee: Id, arguments: Id, state: Option<Id>, items: Vec<Id> },
    /// `None` or a float.
    Other,
}

pub(super) struct Pickle<'a> {
    objects: Vec<Object<'a>>,
    pub root: Id,
}

impl<'a> Pickle<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut machine = Machine { rest: bytes, ..Machine::default() };
        loop {
            let position = bytes.len() - machine.rest.len();
            let Some((&opcode, rest)) = machine.rest.split_first() else {
                refuse!("the pickle is cut short")
            };
            machine.rest = rest;
            if let (b'.', &[root]) = (opcode, &machine.stack[..]) {
                return Ok(Self { objects: machine.objects, root });
            }
            if machine.execute(opcode).is_none() {
                ensure!(!machine.ran_out, "the pickle is cut short");
                refuse!(
                    "it is not a pickle of arrays and lists: opcode {opcode:#04x} at byte {position}"
                );
            }
        }
    }

    fn get(&self, id: Id) -> &Object<'a> {
        &self.objects[id]
    }

    pub fn integer(&self, id: Id) -> Option<i64> {
        if let Object::Integer(value) = self.get(id) { Some(*value) } else { None }
    }

    pub fn bytes(&self, id: Id) -> Option<&[u8]> {
        if let Object::Bytes(bytes) = self.get(id) { Some(bytes) } else { None }
    }

    /// The items of a container, or of an instance of one.
    pub fn items(&self, id: Id) -> Option<&[Id]> {
        match self.get(id) {
            Object::Items(items) | Object::Instance { items, .. } => Some(items),
            _ => None,
        }
    }

    /// The arguments of an instance made by one of `callees`, and the items of its state.
    pub fn instance(&self, id: Id, callees: &[&str]) -> Option<(&[Id], &[Id])> {
        let Object::Instance { callee, arguments, state, .. } = *self.get(id) else { return None };
        let Object::Global(name) = self.get(callee) else { return None };
        callees.iter().find(|callee| callee.as_bytes() == *name)?;
        Some((self.items(arguments)?, state.map_or(Some(&[][..]), |state| self.items(state))?))
    }
}

#[derive(Default)]
struct Machine<'a> {
    rest: &'a [u8],
    ran_out: bool,
    objects: Vec<Object<'a>>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<u64, Id>,
}

impl<'a> Machine<'a> {
    /// The opcodes are those of Python's `pickletools`.
    fn execute(&mut self, opcode: u8) -> Option<()> {
        let object = match opcode {
            0x80 => return self.take(1).map(drop), // PROTO
            0x95 => return self.take(8).map(drop), // FRAME
            b'(' => {
                self.marks.push(self.stack.len());
                return Some(());
            }
            b'q' | b'r' | 0x94 => {
                let key = match opcode {
                    0x94 => self.memo.len() as u64,
                    _ => self.number(if opcode == b'q' { 1 } else { 4 })?,
                };
                self.memo.insert(key, *self.stack.last()?);
                return Some(());
            }
            b'h' | b'j' => {
                let key = self.number(if opcode == b'h' { 1 } else { 4 })?;
                self.stack.push(*self.memo.get(&key)?);
                return Some(());
            }
            b'a' | b's' | b'e' | b'u' => return self.extend(opcode),
            b'b' => {
                let given = self.stack.pop();
                let Object::Instance { state, .. } = &mut self.objects[*self.stack.last()?] else {
                    return None;
                };
                *state = given;
                return Some(());
            }
            b'N' => Object::Other,
            b'G' => self.take(8).map(|_| Object::Other)?,
            0x88 | 0x89 => Object::Integer((opcode == 0x88).into()),
            b'K' => Object::Integer(self.number(1)? as i64),
            b'M' => Object::Integer(self.number(2)? as i64),
            b'J' => Object::Integer((self.number(4)? as i32).into()),
            0x8a => {
                let len = self.number(1).filter(|&len| len <= 8)? as u32;
                let (value, unused) = (self.number(len as usize)?, 64 - 8 * len);
                Object::Integer((value.unbounded_shl(unused) as i64).unbounded_shr(unused))
            }
            b'U' | b'C' | 0x8c => self.string(1)?,
            b'T' | b'B' | b'X' => self.string(4)?,
            0x8d | 0x8e => self.string(8)?,
            b'c' => self.line().and_then(|_module| self.line()).map(Object::Global)?,
            0x93 => {
                let name = self.pop(2)?[1];
                let Object::Bytes(name) = self.objects[name] else { return None };
                Object::Global(name)
            }
            b')' | b']' | b'}' => Object::Items(Vec::new()),
            0x85..=0x87 => Object::Items(self.pop(usize::from(opcode - 0x84))?),
            b't' => Object::Items(self.pop_to_mark()?),
            b'R' | 0x81 => {
                let [callee, arguments] = self.pop(2)?.try_into().ok()?;
                Object::Instance { callee, arguments, state: None, items: Vec::new() }
            }
            _ => return None,
        };
        self.stack.push(self.objects.len());
        self.objects.push(object);
        Some(())
    }

    /// APPEND, SETITEM and their plurals.
    fn extend(&mut self, opcode: u8) -> Option<()> {
        let new = match opcode {
            b'a' => self.pop(1),
            b's' => self.pop(2),
            _ => self.pop_to_mark(),
        }?;
        let (Object::Items(items) | Object::Instance { items, .. }) =
            &mut self.objects[*self.stack.last()?]
        else {
            return None;
        };
        items.extend(new);
        Some(())
    }

    fn pop(&mut self, count: usize) -> Option<Vec<Id>> {
        Some(self.stack.split_off(self.stack.len().checked_sub(count)?))
    }

    fn pop_to_mark(&mut self) -> Option<Vec<Id>> {
        let mark = self.marks.pop()?;
        self.pop(self.stack.len().checked_sub(mark)?)
    }

    fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        self.ran_out = len > self.rest.len();
        self.rest.split_off(..len)
    }

    /// Little-endian and unsigned.
    fn number(&mut self, len: usize) -> Option<u64> {
        Some(self.take(len)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    fn string(&mut self, length_bytes: usize) -> Option<Object<'a>> {
        let len = self.number(length_bytes)?;
        Some(Object::Bytes(self.take(len.try_into().ok()?)?))
    }

    fn line(&mut self) -> Option<&'a [u8]> {
        let len = self.rest.iter().position(|&byte| byte == b'\n').unwrap_or(self.rest.len());
        Some(&self.take(len + 1)?[..len])
    }
}
