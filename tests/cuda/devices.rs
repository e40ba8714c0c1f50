//! Moving tensors, memory, and errors.

use backedge::prelude::*;

use crate::{gpu, panic_of, quarters};

#[test]
fn large_uploads_from_several_threads_keep_their_values() {
    let (device, _turn) = gpu(true);
    let upload = |first: i64| {
        let batches = (first..first + 3).map(|shift| Tensor::arange(200_000) + shift as f64);
        let moved = Vec::from_iter(batches.map(|x| (x.to(device), x)));
        assert!(moved.iter().all(|(there, here)| there.to_vec::<i64>() == here.to_vec::<i64>()));
    };
    std::thread::scope(|scope| {
        scope.spawn(|| upload(0));
        upload(10);
    });
}

#[test]
fn copies_go_round_the_pinned_ring_and_keep_their_layout() {
    let (device, _turn) = gpu(false);
    let long = Tensor::arange(2_500_000);
    assert!(long.to(device).to_vec::<i64>() == long.to_vec::<i64>());

    let x = quarters(&[3, 4], DType::F32, &mut Rng::new(0)).t().unsqueeze(0).expand(&[5, 4, 3]);
    let back = x.to(device).to(Device::Cpu);
    assert_eq!(
        (back.to_array().strides(), back.to_vec::<f32>()),
        (x.to_array().strides(), x.to_vec())
    );
    assert_eq!(
        x.to(device).to_string(),
        x.to_string().replace("f32[5, 4, 3]", "f32[5, 4, 3] on cuda:0")
    );
}

#[test]
fn the_ids_of_segments_may_stay_on_the_cpu() {
    let (device, _turn) = gpu(false);
    let (x, ids) = (Tensor::from([1.0, -2.0, 4.0]), Tensor::from([2, 0, 2]));
    for reduce in [Tensor::segment_sum, Tensor::segment_mean, Tensor::segment_max] {
        let [here, there] = [&x, &x.to(device)].map(|x| reduce(x, &ids, 3).to_vec::<f64>());
        assert_eq!(here, there);
    }
}

#[test]
fn gradients_flow_back_across_devices() {
    let (device, _turn) = gpu(false);
    let x = Tensor::from([1.0, -2.0]).requires_grad();
    let gradient = x.to(device).square().sum(..).backward().get(&x).unwrap();
    assert_eq!((gradient.device(), gradient.to_vec::<f64>()), (Device::Cpu, vec![2.0, -4.0]));
}

#[test]
fn only_constants_and_indices_come_from_the_cpu() {
    let (device, _turn) = gpu(false);
    let x = Tensor::from([[1.0f32, 2.0], [3.0, 4.0]]);
    let there = x.to(device);
    let sum =
        (Tensor::scalar(2.0f32) * &there + Tensor::ones(&[2], DType::F32)).rows(&[1i64].into());
    assert_eq!((sum.device(), sum.to_vec::<f32>()), (device, vec![7.0, 9.0]));
    let indices = Tensor::from([0i64, 1]).to(device);
    let mixed: [&dyn Fn() -> Tensor; 4] = [
        &|| &x + &there,
        &|| there.matmul(&x),
        &|| Tensor::cat(&[there.clone(), x.clone()], 0),
        &|| x.rows(&indices),
    ];
    for op in mixed {
        let message = panic_of(op);
        assert!(
            message.contains("on cuda:0 and f32[2, 2] on cpu are on different devices"),
            "{message}"
        );
    }
}

#[test]
fn a_bad_index_is_reported_once_at_the_next_read() {
    let (device, _turn) = gpu(false);
    let (x, indices) = (Tensor::from([1.0, 2.0]).to(device), Tensor::from([0i64, -3]));
    assert!(panic_of(|| x.rows(&indices)).contains("rows: index -3 is outside 0..2"));

    let indices = indices.to(device);
    let picked = x.rows(&indices);
    assert!(panic_of(|| picked.to_vec::<f64>()).starts_with("rows: index -3 is outside 0..2"));
    x.index_add(0, &indices, &x);
    assert!(matches!(device.synchronize(), Err(DeviceError::Index { index: -3, size: 2, .. })));
    let loss = cross_entropy(&Tensor::stack(&[x.clone(), x.clone()], 0), &indices);
    assert!(matches!(DeviceError::catch(|| loss.item()), Err(DeviceError::Index { .. })));
    x.narrow(0, 0, 0).rows(&indices);
    assert!(matches!(device.synchronize(), Err(DeviceError::Index { size: 0, .. })));
    assert_eq!(x.sum(..).item(), 3.0);
}

#[test]
fn the_device_outlives_running_out_of_memory() {
    let (device, _turn) = gpu(true);
    let huge = || Tensor::ones(&[1 << 40], DType::F32).to(device).contiguous();
    assert!(matches!(DeviceError::catch(huge), Err(DeviceError::OutOfMemory { .. })));
    assert!(panic_of(huge).starts_with("cuda:0 is out of memory"));
    assert_eq!(Tensor::arange(4).to(device).sum(..).item(), 6.0);
    assert!(matches!(Device::cuda(4096), Err(DeviceError::NoDevice { index: 4096, .. })));
}

#[test]
fn freed_memory_is_reused_until_it_is_released() {
    let (device, _turn) = gpu(true);
    device.release_cache();
    let (before, x) = (device.memory_usage().live, Tensor::arange(1024).to(device));
    for _ in 0..5 {
        let _ = &x + &x;
    }
    let usage = device.memory_usage();
    assert_eq!((usage.live - before, usage.cached, usage.peak - before), (8192, 8192, 16384));
    device.release_cache();
    assert_eq!(device.memory_usage().cached, 0);
}

#[test]
fn a_checkpoint_that_changes_is_reported_at_the_next_read() {
    let (device, _turn) = gpu(false);
    let x = Tensor::from([1.0, f64::NAN]).to(device).requires_grad();
    for (growth, is_fine) in [(0, true), (1, false)] {
        let (x, factor) = (x.clone(), std::sync::atomic::AtomicU32::new(2));
        let scale =
            move || &x * f64::from(factor.fetch_add(growth, std::sync::atomic::Ordering::Relaxed));
        checkpoint(scale).sum(..).backward();
        assert_eq!(
            device.synchronize().map_err(|error| error.to_string().contains("ran again")),
            if is_fine { Ok(()) } else { Err(true) }
        );
    }
}

#[test]
fn the_profile_counts_the_memory_of_the_device() {
    let (device, _turn) = gpu(true);
    let x = Tensor::ones(&[1024], DType::F32).to(device);
    let (_, profile) = backedge::autograd::inspect::profile(|| (&x).exp());
    assert_eq!((profile.ops[0].op, profile.ops[0].allocated), ("exp", 4096));
}
