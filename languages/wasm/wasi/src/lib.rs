//! WASI preview 1, confined to preopened directories.
