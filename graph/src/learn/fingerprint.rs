//! Telling whether two runs have the same data.

use backedge_autograd::Tensor;
use crc32fast::Hasher;

use super::batch::Asked;
use super::exam::Exam;
use super::file::add_bytes;
use super::lessons::Lesson;
use super::{GnnInput, Part};
use crate::{Error, Result};

/// A CRC-32 of all that a lesson shows a model.
pub(super) fn fingerprint(lesson: &Lesson) -> Result<u32> {
    let mut crc = Hasher::new();
    let predictor = &lesson.predictor;
    crc.update(&serde_json::to_vec(&predictor.output).map_err(Error::invalid)?);
    for part in [Part::Training, Part::Validation, Part::Test] {
        // The parts of one graph have the same input.
        let is_first = part == Part::Training;
        match lesson.examples.part_as_given(part)? {
            Exam::Batches(batches) => {
                for batch in batches {
                    add_question(&mut crc, &batch.asked, &batch.labels);
                    if is_first || batch.input.members.is_some() {
                        add_input(&mut crc, &batch.input);
                    }
                }
            }
            Exam::Layerwise { sources, nodes, asked, labels } => {
                add_question(&mut crc, &asked, &labels);
                crc.update(bytemuck::cast_slice(&nodes));
                if is_first {
                    add_input(&mut crc, &sources.held);
                    crc.update(&sources.checksum.to_le_bytes());
                    // Builds with and without METIS make other clusters.
                    add_bytes(&mut crc, &lesson.examples.sample()?.labels);
                }
            }
        }
    }
    Ok(crc.finalize())
}

fn add_question(crc: &mut Hasher, asked: &Asked, labels: &Tensor) {
    add_bytes(crc, labels);
    match asked {
        Asked::All => {}
        Asked::Rows(rows) => add_bytes(crc, rows),
        Asked::Pairs(pairs) => {
            crc.update(bytemuck::cast_slice(&pairs.sources));
            crc.update(bytemuck::cast_slice(&pairs.destinations));
        }
    }
}

fn add_input(crc: &mut Hasher, GnnInput { x, graphs, edge_features, .. }: &GnnInput) {
    let matrices = [Some(x), edge_features.as_ref()].into_iter().flatten();
    let patterns = matrices.clone().filter_map(Tensor::pattern).chain([graphs[0].incoming()]);
    for csr in patterns.map(|pattern| pattern.csr()) {
        crc.update(bytemuck::cast_slice(csr.offsets()));
        crc.update(bytemuck::cast_slice(csr.indices()));
    }
    matrices.map(Tensor::values).chain(graphs[0].weights()).for_each(|x| add_bytes(crc, &x));
}
