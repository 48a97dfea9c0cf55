//! WASI commands.

use std::io::{Read, Seek};

use surmise_wasm::{Error, Wasi, run_wasi};

use crate::harness::{compile, store};

fn run(text: &str) -> (Result<u32, Error>, String) {
    let (mut wasi, mut file) = (Wasi::new(vec!["echo".into()]), tempfile::tempfile().unwrap());
    wasi.set_stdout(file.try_clone().unwrap());
    let status = run_wasi(&mut store(), &compile(text).unwrap(), wasi);
    let mut output = String::new();
    file.rewind().and_then(|()| file.read_to_string(&mut output)).unwrap();
    (status, output)
}

#[test]
fn a_command_prints_its_name_and_exits() {
    let (status, output) = run(r#"
        (import "wasi_snapshot_preview1" "args_get" (func $args (param i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (memory 1) (data (i32.const 4) "\04")
        (func (export "_start")
          (drop (call $args (i32.const 0) (i32.const 100)))
          (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
          (block (try_table (catch_all 0) (call $exit (i32.load (i32.const 8)))))
          unreachable)"#);
    assert_eq!((status.unwrap(), &*output), (4, "echo"));
    assert_eq!(run(r#"(func (export "_start"))"#).0.unwrap(), 0);
}

#[test]
fn what_is_missing_is_named() {
    let message = |text| run(text).0.unwrap_err().to_string();
    assert_eq!(
        message(r#"(import "env" "fd_write" (func))"#),
        r#"unknown import "env" "fd_write""#
    );
    assert!(message(r#"(import "wasi_snapshot_preview1" "fd_write" (func))"#).contains("fd_write"));
    assert!(message("(func)").contains("_start"));
}
