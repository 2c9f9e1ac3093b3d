//! From IR text to running code.

use sylvite_llvm::{Code, CodegenLevel, Format, Machine, Options, compile, describe, load};
use sylvite_runtime::Result;

fn object(ir: &str) -> Vec<u8> {
    compile(ir, &Machine::host().unwrap(), &Options { verify: true, ..Options::default() }).unwrap()
}

fn text(ir: &str, machine: &Machine, passes: &str, format: Format) -> String {
    String::from_utf8(compile(ir, machine, &Options { passes, format, ..Options::default() }).unwrap()).unwrap()
}

fn machine(triple: &str, cpu: &str) -> Machine {
    Machine { triple: triple.into(), cpu: cpu.into(), features: String::new() }
}

/// Calls `T @f(T)`.
fn call<T>(code: &Code, argument: T) -> T {
    // SAFETY: every test defines `f` with this type.
    let f: extern "C" fn(T) -> T = unsafe { std::mem::transmute(code.symbol("f").unwrap()) };
    f(argument)
}

fn adder(amount: i32) -> String {
    format!("define i32 @f(i32 %x) {{\n %sum = add i32 %x, {amount}\n ret i32 %sum\n}}")
}

#[test]
fn the_library_is_described() -> Result<()> {
    assert!(describe()?.starts_with("LLVM ") && describe()?.contains("libLLVM"));
    Ok(())
}

#[test]
fn every_level_gives_working_code() -> Result<()> {
    for optimize in [CodegenLevel::None, CodegenLevel::Less, CodegenLevel::Default] {
        let object = compile(&adder(2), &Machine::host()?, &Options { optimize, ..Options::default() })?;
        assert_eq!(call(&load(&[object])?, 40), 42);
    }
    Ok(())
}

#[test]
fn passes_run_with_the_machines_layout() {
    let ir = "define i64 @f(ptr %p) { %x = load i64, ptr %p  %y = add i64 %x, 0  ret i64 %y }";
    let machine = machine("aarch64-unknown-linux-gnu", "");
    assert!(text(ir, &machine, "", Format::OptimizedIr).contains("add i64"));
    let optimized = text(ir, &machine, "instsimplify", Format::OptimizedIr);
    assert!(!optimized.contains("add i64") && optimized.contains("align 8") && optimized.contains("aarch64"));
}

#[test]
fn floats_are_neither_fused_nor_split() {
    let apart = "define float @f(float %a, float %b) { %p = fmul float %a, %b  %s = fadd float %p, %a  ret float %s }";
    let fused = "define float @f(float %a, float %b) { %s = call float @llvm.fma.f32(float %a, float %b, float %a)
                 ret float %s }";
    for machine in [machine("x86_64-unknown-linux-gnu", "haswell"), machine("arm64-apple-macosx", "apple-m1")] {
        assert!(!text(apart, &machine, "default<O3>", Format::Assembly).contains("fmadd"));
        assert!(text(fused, &machine, "default<O3>", Format::Assembly).contains("fmadd"));
    }
    assert!(text(fused, &machine("x86_64-unknown-linux-gnu", "x86-64"), "", Format::Assembly).contains("fmaf"));
}

#[test]
fn bad_input_gives_llvms_message() -> Result<()> {
    let host = Machine::host()?;
    let message = |ir: &str, machine, passes| {
        compile(ir, machine, &Options { passes, verify: true, ..Options::default() }).unwrap_err().message().to_owned()
    };
    assert!(message("\n\nnonsense", &host, "").contains(":3:1: error: expected top-level entity"));
    assert!(message("define i8 @f() { %x = add i8 %x, 1  ret i8 %x }", &host, "").contains("Only PHI nodes"));
    assert!(message("", &host, "no-such-pass").contains("unknown pass name"));
    assert!(message("module asm \"nonsense\"", &host, "").contains("nonsense"));
    let abacus = machine("abacus", "");
    assert!(message("", &abacus, "").contains("cannot compile for `abacus`"));
    Ok(())
}

#[test]
fn objects_of_one_load_refer_to_each_other() -> Result<()> {
    let first = "declare hidden i32 @g(i32)  declare i32 @apply(ptr, i32)  @count = hidden global i32 0
        define i32 @f(i32 %x) { %y = call i32 @apply(ptr @g, i32 %x)  ret i32 %y }";
    let second = "@count = external hidden global i32  @table = private constant [2 x i32] [i32 5, i32 7]
        define hidden i32 @g(i32 %x) {
            %entry = getelementptr i32, ptr @table, i32 %x  %step = load i32, ptr %entry
            %old = load i32, ptr @count  %new = add i32 %old, %step  store i32 %new, ptr @count  ret i32 %new
        }
        define i32 @apply(ptr %g, i32 %x) { %y = call i32 %g(i32 %x)  ret i32 %y }";
    let code = load(&[object(first), object(second), object("")])?;
    assert_eq!((call(&code, 0), call(&code, 1)), (5, 12));
    assert!(code.symbol("g").is_ok() && code.symbol("table").is_err());
    Ok(())
}

#[test]
fn library_calls_resolve() -> Result<()> {
    let ir = "define float @f(float %x) {
        %n = fptoui float %x to i64  %a = alloca [64 x i8]  %b = alloca [64 x i8]
        call void @llvm.memset.p0.i64(ptr %a, i8 0, i64 %n, i1 true)
        call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 %n, i1 true)
        %floor = call float @llvm.floor.f32(float %x)
        %even = call float @llvm.roundeven.f32(float %x)
        %y = call float @llvm.fma.f32(float %floor, float %even, float %x)
        ret float %y
    }";
    let baseline = machine(&Machine::host()?.triple, "");
    assert_eq!(call(&load(&[compile(ir, &baseline, &Options::default())?])?, 3.5_f32), 15.5);
    Ok(())
}

#[test]
fn a_failed_load_names_its_cause_and_leaves_no_trace() -> Result<()> {
    let message = |objects: &[Vec<u8>]| load(objects).unwrap_err().message().to_owned();
    let dangling = object("declare void @absent()  define void @f() { call void @absent()  ret void }");
    let foreign = compile("", &machine("riscv64-unknown-linux-gnu", ""), &Options::default())?;
    assert!(message(&[dangling]).contains("absent"));
    assert!(message(&[object(&adder(1)), object(&adder(2))]).to_lowercase().contains("duplicate"));
    assert!(message(&[b"not an object, only some text".to_vec()]).contains("malformed"));
    assert!(message(&[foreign]).contains("Riscv64"));
    assert_eq!(call(&load(&[object(&adder(1))])?, 1), 2);
    Ok(())
}

#[test]
fn threads_compile_and_load_the_same_names() {
    let codes: Vec<Code> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..16).map(|n| scope.spawn(move || load(&[object(&adder(n))]).unwrap())).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert!(codes.iter().zip(0..).all(|(code, n)| call(code, 100) == 100 + n));
}

#[test]
fn a_long_chain_of_objects_links() -> Result<()> {
    let link = |caller: &str, callee: &str| {
        object(&format!(
            "declare hidden i32 @{callee}(i32)
             define hidden i32 @{caller}(i32 %x) {{ %y = call i32 @{callee}(i32 %x)  %z = add i32 %y, 1  ret i32 %z }}"
        ))
    };
    let mut objects = vec![link("f", "g0"), object("define i32 @g2000(i32 %x) { ret i32 %x }")];
    objects.extend((0..2000).map(|n| link(&format!("g{n}"), &format!("g{}", n + 1))));
    assert_eq!(call(&load(&objects)?, 0), 2001);
    Ok(())
}
