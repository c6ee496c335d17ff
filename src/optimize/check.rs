//! States the claim that final instructions compute their region. Nothing of the e-graph is
//! used, so a wrong rule, match or register is caught alike.

use crate::ir::{Dag, Value};
use crate::machine::asm::{Lifter, MachineInst, Register};
use crate::machine::target::Machine;
use crate::optimize::finish::{Program, Scheduled};
use crate::optimize::region::{self, Placement, Region};
use crate::solve::prove::{Claim, Pair};

/// That `lines` compute the outputs of a region whose placements are physical registers. The error is
/// the index of a line that cannot be lifted, or the number of lines if an output cannot be read.
pub fn claim(machine: &Machine, region: &Region, lines: &[MachineInst]) -> Result<Claim, usize> {
    let register = |placement: &Placement| {
        let units = machine.table().bank(placement.bank).units(region.dag[placement.value].ty);
        Register::new(placement.bank, placement.register.unwrap_or(0).into(), units)
    };
    let mut run = SymbolicRun::new(machine, region);
    region
        .inputs
        .iter()
        .for_each(|input| run.write(register(&input.placement), input.placement.value));
    for (index, line) in lines.iter().enumerate() {
        run.lifter.execute(&mut run.dag, line).ok_or(index)?;
    }
    for (index, output) in region.outputs.iter().enumerate() {
        for (part, placement) in output.parts.iter().enumerate() {
            run.read((index, part), register(placement)).ok_or(lines.len())?;
        }
    }
    Ok(run.claim())
}

/// The same for lines on virtual registers, where each placement is written or read at its stage.
/// Each load and store must be in the stage of its placement, and at its address.
pub(super) fn virtual_claim(
    machine: &Machine,
    region: &Region,
    program: &Program,
    scheduled: &Scheduled,
) -> Result<Claim, usize> {
    enum Event<'a> {
        Write(Register, Value),
        Execute(usize, &'a MachineInst),
        Read((usize, usize), Register),
    }
    let physical =
        |register: Register| program.vregs.with_physical_flags(machine.table(), register);
    let writes = program.inputs.iter().map(|&(index, placement, register)| {
        (placement.stage, Event::Write(physical(register), region.inputs[index].placement.value))
    });
    let lines = scheduled.insts.iter().enumerate();
    let lines = lines.map(|(index, line)| (scheduled.stages[index], Event::Execute(index, line)));
    let reads = program
        .outputs
        .iter()
        .map(|&(part, placement, at)| (placement.stage, Event::Read(part, physical(at))));
    let mut events: Vec<_> = writes.chain(lines).chain(reads).collect();
    events.sort_by_key(|(stage, _)| *stage);
    let mut run = SymbolicRun::new(machine, region);
    for (stage, event) in events {
        match event {
            Event::Write(register, value) => run.write(register, value),
            Event::Execute(index, line) => {
                run.access(machine, program, line, stage).ok_or(index)?;
                run.lifter.execute(&mut run.dag, line).ok_or(index)?;
            }
            Event::Read(part, register) => run.read(part, register).ok_or(scheduled.insts.len())?,
        }
    }
    Ok(run.claim())
}

/// A symbolic run of some instructions, in a copy of the region's DAG.
struct SymbolicRun<'a> {
    region: &'a Region,
    dag: Dag,
    lifter: Lifter<'a>,
    parts: Vec<Vec<Option<Value>>>,
    addresses: Vec<Pair>,
}

impl<'a> SymbolicRun<'a> {
    fn new(machine: &'a Machine, region: &'a Region) -> Self {
        let parts = region.outputs.iter().map(|output| vec![None; output.parts.len()]).collect();
        SymbolicRun {
            region,
            dag: region.dag.clone(),
            lifter: Lifter::new(machine.table()),
            parts,
            addresses: Vec::new(),
        }
    }

    fn write(&mut self, register: Register, value: Value) {
        self.lifter.write(&mut self.dag, register, value);
    }

    /// Notes the address of a load or a store, which is about to run in `stage`.
    fn access(
        &mut self,
        machine: &Machine,
        program: &Program,
        line: &MachineInst,
        stage: usize,
    ) -> Option<()> {
        let (table, region) = (machine.table(), self.region);
        let mut registers = line.results.clone();
        table.rename(&line.instruction, |&register| registers.push(register));
        for register in registers.into_iter().filter(|it| table.bank(it.bank).is_memory()) {
            let loads = program.inputs.iter().map(|&(at, _, it)| (region.inputs[at].placement, it));
            let stores = program
                .outputs
                .iter()
                .map(|&((at, part), _, it)| (region.outputs[at].parts[part], it));
            let (placement, _) = loads.chain(stores).find(|each| each.1 == register)?;
            let expected = placement.address.filter(|_| placement.stage == stage)?;
            let actual = self.lifter.address(&mut self.dag, line)?;
            self.addresses.push(Pair { expected, actual, stage });
        }
        Some(())
    }

    fn read(&mut self, (output, part): (usize, usize), register: Register) -> Option<()> {
        let ty = self.dag[self.region.outputs[output].parts[part].value].ty;
        self.parts[output][part] = Some(self.lifter.read(&mut self.dag, register, ty)?);
        Some(())
    }

    fn claim(self) -> Claim {
        let SymbolicRun { region, mut dag, parts, addresses, .. } = self;
        let pair = |(output, parts): (&region::RegionOutput, Vec<Option<Value>>)| {
            let or_garbage = |(part, placement): (Option<Value>, &Placement)| {
                part.unwrap_or_else(|| dag.input(region.dag[placement.value].ty))
            };
            let parts: Vec<_> = parts.into_iter().zip(&output.parts).map(or_garbage).collect();
            let actual = region::assemble(&mut dag, &parts, region.dag[output.value].ty);
            let stage = output.parts.iter().map(|placement| placement.stage).min().unwrap_or(0);
            Pair { expected: output.value, actual, stage }
        };
        let pairs = region.outputs.iter().zip(parts).map(pair).chain(addresses).collect();
        let known = region.known.iter();
        let facts = known.flat_map(|&(value, facts)| facts.conditions(&mut dag, value));
        let assumptions = facts.chain(region.assumptions.iter().copied()).collect();
        Claim { dag, assumptions, pairs, gap: None }
    }
}

#[cfg(test)]
mod tests {
    use crate::machine::rules::RuleFile;
    use crate::machine::target::Target;
    use crate::optimize::report::Status;
    use crate::optimize::{Optimizer, Options};

    #[test]
    fn the_final_check_stops_a_false_rule_of_each_family() {
        let call = |name: &str, ty: &str| format!("call {ty} @llvm.{name}({ty} %x, {ty} %y)");
        let contract = "fmul contract float %x, %y\n %r = fadd contract float %t, %x";
        let cases: [(&str, &str, &str); _] = [
            ("i32", "add nsw i32 %x, %y", "(add ?x ?y) => ?x"),
            ("i32", "mul nuw i32 %x, %y", "(mul ?x ?y) => ?x"),
            ("i32", "udiv exact i32 %x, %y", "(udiv ?x ?y) => ?x"),
            ("i32", "or disjoint i32 %x, %y", "(or ?x ?y) => ?x"),
            ("i32", &call("smax", "i32"), "(smax ?x ?y) => ?x"),
            ("i32", &call("uadd.sat", "i32"), "(uadd.sat ?x ?y) => ?x"),
            ("i32", "call i32 @llvm.ctlz(i32 %x, i1 true)", "(ctlz ?x) => ?x"),
            ("i32", "shl i32 %x, 3\n %r = freeze i32 %t", "(shl ?x 3) => ?x"),
            (
                "i32",
                "icmp ult i32 %x, 9\n %r = select i1 %t, i32 %y, i32 %x",
                "(select ?c ?x ?y) => ?y",
            ),
            (
                "i32",
                "trunc i32 %x to i8\n %r = sext i8 %t to i32",
                "(sext:i32 (trunc:i8 ?x)) => ?x",
            ),
            ("i32", "or i32 undef, 1\n %r = and i32 %t, %x", "(and:i32 ?x 1) => 0"),
            ("<2 x i32>", "sub <2 x i32> %x, %y", "(sub ?x ?y) => ?x"),
            ("float", "fadd float %x, %y", "(fadd ?x ?y) => ?x"),
            ("float", "fadd fast float %x, %y", "(fadd ?x ?y) => ?x"),
            ("float", "fmul nsz float %x, %y", "(fmul ?x ?y) => ?x"),
            ("float", "fdiv arcp float %x, %y", "(fdiv ?x ?y) => ?x"),
            ("float", "fdiv afn float %x, %y", "(fdiv ?x ?y) => ?x"),
            ("float", "fdiv float %x, %y, !fpmath !{float 2.5}", "(fdiv ?x ?y) => ?x"),
            ("float", contract, "(fmul ?x ?y) => ?x"),
            ("float", "fadd fast float %x, %y\n %r = fdiv fast float %t, %y", "(fadd ?x ?y) => ?x"),
            ("float", &call("minnum", "float"), "(minnum ?x ?y) => ?x"),
            ("float", "call float @llvm.canonicalize(float %x)", "(fmul:i32 ?x 0x3f800000) => ?x"),
            (
                "float",
                "fmul float %x, %x\n %r = call float @llvm.fabs(float %t)",
                "(fabs ?x) => ?x",
            ),
            ("double", "call fast double @llvm.floor(double %x)", "(floor ?x) => ?x"),
        ];
        for target in ["gfx950", "aarch64"].map(|name| name.parse::<Target>().unwrap()) {
            for (ty, body, rule) in cases {
                let first = if body.contains("%r") { "%t" } else { "%r" };
                let ir = format!(
                    "define {ty} @f({ty} %x, {ty} %y) {{\n {first} = {body}\n ret {ty} %r\n}}"
                );
                let files = [RuleFile::new("false.rules", format!("(lower planted {rule})"))];
                // `Optimizer::new` would refuse the rule.
                let optimizer =
                    Optimizer::for_machine(target.load(&files).unwrap(), Options::default());
                let result = &optimizer.optimize_text("f.ll", &ir).unwrap()[0];
                assert_eq!(result.report.status, Status::Failed, "{ir}\n{:?}", result.report);
                assert!(result.report.error.as_ref().unwrap().contains("gives"));
                assert_eq!(result.assembly, "");
            }
        }
    }
}
