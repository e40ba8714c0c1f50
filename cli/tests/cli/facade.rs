//! Like a user's crate, this one depends on `backedge` and on none of its parts.

use backedge::prelude::*;

#[derive(Module)]
struct Scale(Tensor);

#[test]
fn the_derive_finds_its_trait_through_backedge() {
    assert_eq!(Scale(init::zeros(&[2])).parameters().len(), 1);
}
