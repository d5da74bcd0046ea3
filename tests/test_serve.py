"""`serve` against ASE's socket calculator and against i-PI, on sockets of this machine."""

import json
import socket
import struct
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ase.io
import numpy as np
import pytest
from ase import Atoms
from ase.calculators.socketio import SocketClosed, SocketIOCalculator

import environments
from surfaces import expected, predict, shaken, train, write

quick = pytest.mark.quick


@pytest.fixture
def serve(kernridge):
    """Trains on water, and gives a function that starts a client in the background."""
    train(kernridge, shaken("H2O", 30, spread=0.1))
    with ThreadPoolExecutor() as pool:
        call = ("serve", "model.h5", "structure.xyz", "--json")
        yield lambda *options, **launch: pool.submit(kernridge.run, *call, *options, **launch)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def unique_name():
    with tempfile.NamedTemporaryFile(prefix="kernridge") as file:
        return Path(file.name).name


@quick
@pytest.mark.parametrize("kind", ["unix", "port"])
def test_with_ases_socket_calculator(serve, kind):
    test = [atoms[[1, 0, 2]] for atoms in shaken("H2O", 4, seed=1)]
    energies, forces = expected(shaken("H2O", 30, spread=0.1), shaken("H2O", 4, seed=1))
    write("structure.xyz", test[:1])
    address = unique_name() if kind == "unix" else free_port()
    with SocketIOCalculator(
        **{"unixsocket" if kind == "unix" else "port": address}, timeout=60
    ) as calculator:
        client = serve(f"--{kind}", address)
        for index, each in enumerate(test):
            atoms = Atoms(each.numbers, each.positions, calculator=calculator)
            assert atoms.get_potential_energy() == pytest.approx(energies[index], abs=1e-5)
            np.testing.assert_allclose(atoms.get_forces(), forces[index][[1, 0, 2]], atol=1e-5)
    assert json.loads(client.result().stdout)["steps"] == 4


@quick
def test_a_cell_gets_its_stress(kernridge):
    environments.train(kernridge, environments.crystals(8))
    cells = [each for each in environments.crystals(8, seed=1) if each.pbc.all()]
    wanted = environments.predict(kernridge, cells)
    with SocketIOCalculator(unixsocket=(name := unique_name()), timeout=60) as calculator:
        client = kernridge.start(
            "serve", "model.h5", "in.xyz", "--unix", name, "--max-extrapolation", "inf"
        )
        for each in wanted:
            atoms = Atoms(each, calculator=calculator)
            np.testing.assert_allclose(atoms.get_stress(), each.get_stress(), atol=1e-6)
            np.testing.assert_allclose(atoms.get_forces(), each.get_forces(), atol=1e-5)
    client.communicate(timeout=60)
    assert client.returncode == 0


@quick
def test_it_stops_outside_the_data_and_saves_the_frame(serve):
    (atoms,) = shaken("H2O", 1)
    write("structure.xyz", [atoms])
    atoms.positions *= 0.6
    with SocketIOCalculator(unixsocket=(name := unique_name()), timeout=60) as atoms.calc:
        client = serve("--unix", name, "--frames", "new.xyz", status=1)
        with pytest.raises((SocketClosed, ConnectionError)):
            atoms.get_forces()
    assert "left the training data" in client.result().stderr
    np.testing.assert_allclose(ase.io.read("new.xyz").positions, atoms.positions, atol=1e-7)


@quick
@pytest.mark.parametrize(
    ("message", "words"),
    [
        (b"POSDATA     " + bytes(18 * 8) + struct.pack("i", 5), "sent 5 atoms"),
        (b"POSDATA     " + bytes(7), "middle of a message"),
        (b"INIT        " + struct.pack("ii", 0, 12) + b"batch_size:4", "batch"),
        (b"GETFORCE    ", "before it sent positions"),
        (b"HELLO THERE!", "i-PI protocol"),
    ],
)
def test_a_server_that_it_cannot_serve(serve, message, words):
    write("structure.xyz", shaken("H2O", 1))
    with socket.create_server(("127.0.0.1", 0)) as server:
        client = serve("--host", "127.0.0.1", "--port", server.getsockname()[1], status=1)
        server.settimeout(60)
        with server.accept()[0] as connection:
            connection.sendall(message)
    assert words in client.result().stderr


IPI_INPUT = """<simulation verbosity="low">
  <output prefix="run">
    <properties stride="1" filename="out">[step, potential{{electronvolt}}]</properties>
    <trajectory stride="1" filename="pos" format="ase">positions</trajectory>
    <trajectory stride="1" filename="for" format="ase">forces</trajectory>
  </output>
  <total_steps>10</total_steps>
  <ffsocket name="model" mode="{mode}" pbc="false">{address}<latency>1e-3</latency></ffsocket>
  <system>
    <initialize nbeads="1">
      <file mode="ase">start.xyz</file>
      <velocities mode="thermal" units="kelvin">100</velocities>
    </initialize>
    <forces><force forcefield="model"/></forces>
    <motion mode="dynamics">
      <dynamics mode="nve"><timestep units="femtosecond">0.2</timestep></dynamics>
    </motion>
  </system>
</simulation>"""


@pytest.mark.parametrize("mode", ["unix", "inet"])
def test_with_the_real_ipi(kernridge, serve, mode):
    (atoms,) = shaken("H2O", 1, spread=0.02)
    write("structure.xyz", [atoms])
    Atoms(atoms.numbers, atoms.positions, cell=[30, 30, 30]).write("start.xyz")
    name, port = unique_name(), free_port()
    address = (
        f"<address>{name}</address>"
        if mode == "unix"
        else f"<address>127.0.0.1</address><port>{port}</port>"
    )
    Path("input.xml").write_text(IPI_INPUT.format(mode=mode, address=address))
    client = serve(*(("--unix", name) if mode == "unix" else ("--port", port)))
    subprocess.run(
        [Path(sys.executable).with_name("i-pi"), "input.xml"],
        check=True,
        timeout=120,
        capture_output=True,
    )
    assert json.loads(client.result().stdout)["steps"] >= 11
    energies, forces = predict(kernridge, ase.io.read("run.pos_0.extxyz", ":"))
    np.testing.assert_allclose(np.loadtxt("run.out")[:, 1], energies, atol=1e-4)
    seen = [frame.get_forces() for frame in ase.io.read("run.for_0.extxyz", ":")]
    np.testing.assert_allclose(seen, forces, atol=1e-4)
