"""An ordinary OpenMM job: a box of water for some steps. It knows nothing of clrig."""

import sys
import time

import openmm
from openmm import app, unit

steps = int(sys.argv[1])
force_field = app.ForceField("amber14/tip3p.xml")
box = app.Modeller(app.Topology(), [])
box.addSolvent(force_field, boxSize=openmm.Vec3(3, 3, 3))
system = force_field.createSystem(box.topology, nonbondedMethod=app.PME, constraints=app.HBonds)
step = 2 * unit.femtoseconds
# No platform is named, so OpenMM takes the fastest that works.
simulation = app.Simulation(box.topology, system, openmm.LangevinMiddleIntegrator(300, 1, step))
simulation.context.setPositions(box.positions)


def energy() -> float:
    state = simulation.context.getState(getEnergy=True)
    return float(state.getPotentialEnergy().value_in_unit(unit.kilojoules_per_mole))


# Later energies differ from run to run, so this is the one to check.
print(f"{simulation.context.getPlatform().getName()} platform, starting energy {energy():.1f} kJ/mol")
simulation.step(1)
energy()
began = time.perf_counter()
simulation.step(steps)
final = energy()
days = (time.perf_counter() - began) / 86400
print(f"final energy {final:.1f} kJ/mol, {steps * step.value_in_unit(unit.nanoseconds) / days:.4g} ns/day")
