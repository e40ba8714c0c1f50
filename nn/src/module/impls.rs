//! Tensors, containers and plain settings as modules, so that they can be the fields of one.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use backedge_autograd::{DType, Tensor};

use super::{Module, Named, ToDevice, child_key};
use crate::Activation;

impl Module for Tensor {
    fn collect<'a>(&'a self, key: &str, found: &mut Named<&'a Tensor>) {
        found.push((key.to_owned(), self));
    }

    fn collect_mut<'a>(&'a mut self, key: &str, found: &mut Named<&'a mut Tensor>) {
        found.push((key.to_owned(), self));
    }
}

/// The two expressions list the `(name, module)` pairs inside, shared and mutable.
macro_rules! container {
    ([$($generics:tt)*] $Type:ty, |$this:ident| $children:expr, $children_mut:expr) => {
        impl<$($generics)*> Module for $Type {
            fn collect<'a>(&'a self, key: &str, found: &mut Named<&'a Tensor>) {
                let $this = self;
                for (name, child) in $children {
                    child.collect(&child_key(key, &name.to_string()), found);
                }
            }

            fn collect_mut<'a>(&'a mut self, key: &str, found: &mut Named<&'a mut Tensor>) {
                let $this = self;
                for (name, child) in $children_mut {
                    child.collect_mut(&child_key(key, &name.to_string()), found);
                }
            }

            fn hash_settings(&self, hasher: &mut dyn Hasher) {
                let $this = self;
                for (_, child) in $children {
                    hasher.write_u8(1);
                    child.hash_settings(hasher);
                }
                hasher.write_u8(0);
            }
        }
    };
}

impl<M: Module> ToDevice for Vec<M> {}
impl<M: Module, const N: usize> ToDevice for [M; N] {}
impl<M: Module + ?Sized> ToDevice for Box<M> {}
impl<A: Module, B: Module> ToDevice for (A, B) {}

container!([M: Module] Vec<M>, |list| list.iter().enumerate(), list.iter_mut().enumerate());
container!([M: Module, const N: usize] [M; N], |list| list.iter().enumerate(), list.iter_mut().enumerate());
container!([M: Module] BTreeMap<String, M>, |map| map, map);
container!([M: Module] Option<M>, |option| [""].iter().zip(option), [""].iter().zip(option));
container!([M: Module + ?Sized] Box<M>, |boxed| [("", &**boxed)], [("", &mut **boxed)]);
container!([M: Module + ?Sized] &mut M, |module| [("", &**module)], [("", &mut **module)]);
container!([A: Module, B: Module] (A, B),
    |pair| [(0, &pair.0 as &dyn Module), (1, &pair.1)],
    [(0, &mut pair.0 as &mut dyn Module), (1, &mut pair.1)]);

/// The expression is what a setting is hashed as.
macro_rules! setting {
    ($($Type:ty),* => |$value:ident| $hashed:expr) => {$(
        impl Module for $Type {
            fn collect<'a>(&'a self, _: &str, _: &mut Named<&'a Tensor>) {}

            fn collect_mut<'a>(&'a mut self, _: &str, _: &mut Named<&'a mut Tensor>) {}

            fn hash_settings(&self, mut hasher: &mut dyn Hasher) {
                let $value = self;
                $hashed.hash(&mut hasher);
            }
        }
    )*};
}

setting!(bool, usize, u32, u64, i32, i64, String, DType => |value| value);
setting!(f32, f64 => |value| value.to_bits());
setting!(Activation => |value| format!("{value:?}"));
