//! `mpirun -n N backedge train`, on this machine's shared memory.

use crate::Folder;

#[cfg(not(feature = "mpi"))]
#[test]
fn a_build_without_mpi_refuses_to_be_one_of_several() {
    let folder = Folder::new();
    let mut command = folder.command("train karate --fanout 3");
    let output = command.env("OMPI_COMM_WORLD_SIZE", "2").output().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("--features mpi"));
}

#[test]
fn rows_are_not_printed_once_for_each_rank() {
    let folder = Folder::new();
    for arguments in ["algo pagerank karate", "predict model karate", "convert karate k.npz"] {
        let output = folder.command(arguments).env("OMPI_COMM_WORLD_SIZE", "2").output().unwrap();
        assert!(!output.status.success() && output.stdout.is_empty());
        assert!(String::from_utf8(output.stderr).unwrap().contains("without mpirun"));
    }
}

#[cfg(feature = "mpi")]
mod with_mpi {
    use std::process::{Command, Stdio};

    use backedge::prelude::*;
    use serde_json::Value;

    use super::Folder;

    const TRAIN: &str = "train club.store --model sage --fanout 3,2 --batch-size 9 --patience 0";

    fn mpirun(folder: &Folder, ranks: usize, arguments: &str) -> Command {
        let mut command = Command::new("mpirun");
        let local = "--allow-run-as-root --oversubscribe --bind-to none --mca btl self,vader \
            --mca pml ob1 --mca oob_tcp_if_include lo --mca odls_base_sigkill_timeout 0";
        command.current_dir(&folder.0).args(local.split_whitespace()).arg("-n");
        command.args([&ranks.to_string(), env!("CARGO_BIN_EXE_backedge")]);
        command.args(arguments.split_whitespace()).stdin(Stdio::null());
        command
    }

    #[track_caller]
    fn json(folder: &Folder, ranks: usize, arguments: &str) -> Value {
        let output = mpirun(folder, ranks, arguments).arg("--json").output().unwrap();
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    fn with_store() -> Folder {
        let folder = Folder::new();
        folder.run("convert karate club.store");
        folder
    }

    #[test]
    fn two_and_three_ranks_learn_as_one_does() {
        let folder = Folder::new();
        // So wide that a shard's rows go in several pieces.
        let x = Tensor::randn(&[34, 1 << 17], DType::F32, &mut Rng::new(0));
        x.save_npy(folder.0.path().join("x.npy")).unwrap();
        folder.run("convert karate club.store --features x.npy");
        let train =
            format!("{TRAIN} --hidden 2 --epochs 3 --lr 1e-5 --dropout 0 --input-dropout 0");
        let alone = folder.json(&train);
        for ranks in [2, 3] {
            let together = json(&folder, ranks, &format!("{train} --report page.html"));
            for key in ["loss", "val_loss", "test_loss"] {
                let [a, b] = [&alone, &together].map(|report| report[key].as_f64().unwrap());
                assert!((a - b).abs() < 1e-4 * a, "{key}: {a} alone, but {b} on {ranks} ranks");
            }
            let shares = together["ranks"].as_array().unwrap().iter();
            let rows = Vec::from_iter(shares.map(|it| it["feature_bytes"].as_u64().unwrap() >> 19));
            assert_eq!((rows.len(), rows.iter().sum::<u64>()), (ranks, 34));
            assert!(rows.iter().all(|&rows| rows <= 34 / ranks as u64 + 1), "{rows:?}");
        }
    }

    #[test]
    fn a_killed_rank_ends_the_job_and_resuming_gives_the_same_bits() {
        let folder = with_store();
        let endless = format!("{TRAIN} --epochs 1000000 --save killed --save-every 0");
        let mut job = mpirun(&folder, 2, &endless).stderr(Stdio::piped()).spawn().unwrap();
        while !folder.0.path().join("killed").exists() {
            assert!(job.try_wait().unwrap().is_none(), "it has ended by itself");
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        let newest = ["-KILL", "--newest", "--parent", &job.id().to_string()];
        assert!(Command::new("pkill").args(newest).status().unwrap().success());
        let output = job.wait_with_output().unwrap();
        assert!(!output.status.success(), "{output:?}");

        let killed = backedge::graph::Checkpoint::load(folder.0.path().join("killed")).unwrap();
        let train = format!("{TRAIN} --epochs {}", killed.epochs_done() + 3);
        json(&folder, 2, &format!("{train} --resume killed --save killed"));
        json(&folder, 2, &format!("{train} --save whole"));
        assert!(folder.read("killed") == folder.read("whole"));
    }

    #[test]
    fn a_rank_that_fails_says_why() {
        let folder = with_store();
        let mut command = mpirun(&folder, 1, TRAIN);
        command.args([":", "-n", "1", env!("CARGO_BIN_EXE_backedge")]);
        let output = command.args(TRAIN.replace("club", "absent").split(' ')).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            !output.status.success() && message.contains("error on rank 1: absent"),
            "{message}"
        );
    }
}
