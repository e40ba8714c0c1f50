//! What a trained model does, for a report.

use backedge_autograd::{Device, DeviceError, Tensor, no_grad};
use backedge_nn::Mode;

use super::exam::Exam;
use super::lessons::Lesson;
use super::{Output, Part, Trained, Training};
use crate::{Problem, Result, mean_average_distance};

/// The best run's model at work. The tensors are on the CPU.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inspection {
    /// The test part if it has items, or else the validation part, or else the training part.
    pub part: Part,
    /// A prediction for each item of that part; for links, for its negatives too.
    pub predictions: Tensor,
    /// The network's outputs for the same items. Rank by these, since confident probabilities round
    /// to ties.
    pub raw: Tensor,
    /// Their labels: a class for each item, or a matrix like the predictions, with NaN for none.
    pub labels: Tensor,
    /// How far apart the nodes are after each layer, as their [`mean_average_distance`].
    pub smoothing: Vec<f64>,
}

impl Training {
    /// Looks at what [`Self::run`] gave for this problem.
    pub fn inspect(&self, problem: &Problem, trained: &Trained) -> Result<Inspection> {
        DeviceError::catch(|| {
            let Lesson { examples, objective, .. } = Lesson::new(problem, self, trained.best)?;
            let has_items = |&part: &Part| self.evaluate && examples.sizes()[part as usize] > 0;
            let part = [Part::Test, Part::Validation].into_iter().find(has_items);
            let part = part.unwrap_or(Part::Training);
            let (exam, mut model) = (examples.part(part)?, trained.predictor.model.clone());
            let [raw, mut labels] = exam.evaluate(&mut model)?.map(|x| x.to(Device::Cpu));
            if let Output::Quantities { .. } = objective.output {
                labels = objective.output.decode(&labels);
            }
            let mut smoothing = Vec::new();
            let mut measure = |x: &Tensor| smoothing.push(mean_average_distance(x));
            let batch = match exam {
                Exam::Batches(mut batches) => batches.swap_remove(0),
                Exam::Layerwise { .. } => examples.sample()?,
            };
            let (input, layers) = (&batch.input, self.architecture.layers);
            no_grad(|| model.pass(input, layers, &mut Mode::eval(), &mut measure));
            let predictions = objective.output.decode(&raw);
            Ok(Inspection { part, predictions, raw, labels, smoothing })
        })?
    }
}
