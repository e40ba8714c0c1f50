//! The derive, and what every module can do.

use std::collections::BTreeMap;

use backedge_autograd::{DType, Rng, Tensor};
use backedge_nn::{Linear, Mode, Module, Optimizer, Sgd};

use crate::{keys, tracked};

struct Opaque;

#[derive(Module)]
struct Generic<M, S, const N: usize> {
    r#type: [M; N],
    // The names of the trait's own arguments.
    key: Option<M>,
    found: BTreeMap<String, Box<M>>,
    #[module(skip)]
    _skipped: S,
}

#[derive(Module)]
struct Wrapper(Tensor);

#[derive(Module)]
struct Triple(Tensor, #[module(skip)] (), Tensor);

#[derive(Module)]
enum Choice {
    Nothing,
    Lone(Wrapper),
    Fields { triple: Triple, width: usize },
}

#[test]
fn derived_keys() {
    let x = || tracked([1.0]);
    let found = BTreeMap::from([("a".to_owned(), Box::new(x()))]);
    let cases: [(&mut dyn Module, &[&str]); 5] = [
        (
            &mut Generic { r#type: [x(), x()], key: Some(x()), found, _skipped: Opaque },
            &["type.0", "type.1", "key", "found.a"],
        ),
        (&mut Choice::Nothing, &[]),
        (&mut vec![Choice::Nothing, Choice::Lone(Wrapper(x()))], &["1"]),
        (&mut Choice::Fields { triple: Triple(x(), (), x()), width: 1 }, &["triple.0", "triple.2"]),
        (&mut (None::<Tensor>, Linear::new(1, 1, &mut Rng::new(0))), &["1.weight", "1.bias"]),
    ];
    for (module, expected) in cases {
        assert_eq!(keys(module.tensors()), expected);
        assert_eq!(keys(module.tensors_mut()), expected);
    }
}

#[derive(Module)]
struct Mixed {
    used: Tensor,
    unused: Tensor,
    frozen: Tensor,
    count: Tensor,
}

fn mixed() -> Mixed {
    let frozen = tracked([3.0]).detach();
    Mixed { used: tracked([1.0]), unused: tracked([2.0]), frozen, count: [4i64].into() }
}

#[test]
fn only_parameters_with_a_gradient_move() {
    let mut module = mixed();
    assert_eq!(keys(module.parameters()), ["used", "unused"]);
    let (snapshot, gradients) = (module.weights(), (&module.used * &module.frozen).backward());
    assert_eq!(module.without_gradient(&gradients), ["unused"]);
    Sgd::new(1.0).weight_decay(0.5).step(&mut module, &gradients);
    let values = |module: &Mixed| Vec::from_iter(module.tensors().iter().map(|(_, x)| x.item()));
    assert_eq!(values(&module), [-2.5, 2.0, 3.0, 4.0]);

    module.count = [9i64].into();
    module.set_weights(&snapshot).unwrap();
    assert_eq!(values(&module), [1.0, 2.0, 3.0, 4.0]);
    assert_eq!(keys(module.parameters()), ["used", "unused"]);
}

#[test]
fn to_dtype_converts_floats_and_keeps_their_role() {
    let module = mixed().to_dtype(DType::F16);
    let dtypes: Vec<_> = module.tensors().iter().map(|(_, x)| x.dtype()).collect();
    assert_eq!(dtypes, [DType::F16, DType::F16, DType::F16, DType::I64]);
    assert_eq!(keys(module.parameters()), ["used", "unused"]);
}

#[test]
fn ties_survive_conversion_and_loading() {
    let weight = tracked([1.0]);
    let mut pair = (weight.clone(), weight).to_dtype(DType::F32);
    pair.set_weights(&(Tensor::from([5.0]), Tensor::from([5.0])).weights()).unwrap();
    assert!(pair.0.id().is_some() && pair.0.id() == pair.1.id());
    let gradients = (&pair.0 + &pair.1).backward();
    Sgd::new(1.0).step(&mut pair, &gradients);
    assert_eq!((pair.0.item(), pair.1.item(), pair.1.dtype()), (3.0, 3.0, DType::F32));
}

#[derive(Module)]
struct Tree<M> {
    layer: M,
    children: Vec<Tree<M>>,
}

#[test]
fn a_generic_module_may_contain_itself() {
    let leaf = Tree { layer: tracked([1.0]), children: Vec::new() };
    let tree = Tree { layer: tracked([2.0]), children: vec![leaf] };
    assert_eq!(keys(tree.tensors()), ["layer", "children.0.layer"]);
}

#[test]
fn a_sparse_matrix_stays_tied_to_its_values() {
    let values = tracked([2.0, 3.0]);
    let pattern = Tensor::eye(2, DType::F64).to_sparse();
    let mut module = (values.clone(), pattern.with_values(values));
    let gradients = module.1.sum(..).backward();
    Sgd::new(1.0).step(&mut module, &gradients);
    assert_eq!(module.1.to_vec::<f64>(), [1.0, 0.0, 0.0, 2.0]);

    let mut weights = module.weights();
    weights.tensors.insert("1".to_owned(), [5.0, 7.0].into());
    assert!(module.set_weights(&weights).unwrap_err().to_string().contains("one parameter"));
}

#[test]
fn a_mode_tells_whether_it_trains() {
    assert!(Mode::train(&mut Rng::new(0)).is_training() && !Mode::eval().is_training());
}
