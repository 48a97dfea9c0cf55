//! A speculative optimizing compiler for language VMs.
