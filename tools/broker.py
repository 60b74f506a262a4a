"""Runs a command beside a scratch Apache Kafka, whose address it gets in BROKERS and ELEK_TEST_KAFKA."""

import fcntl
import hashlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Self

SYSTEM_AUTHORITIES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"]
QUICK_JAVA = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]


@cache
def java_tools() -> Path:
    return Path(subprocess.check_output([Path(__file__).with_name("env"), "java"], text=True).strip())


def java(*words: str) -> list[str]:
    return [str(java_tools() / "bin/java"), *words]


def maven(*words: str) -> None:
    """Java has authorities of its own, and would not trust a proxy that this machine trusts."""
    environment = os.environ | {"JAVA_HOME": str(java_tools() / "lib/jvm")}
    bundles = [os.environ.get("SSL_CERT_FILE", ""), *SYSTEM_AUTHORITIES]
    with tempfile.NamedTemporaryFile(suffix=".p12") as trusted:
        if bundle := next(filter(os.path.isfile, bundles), None):
            export = "openssl pkcs12 -export -nokeys -jdktrust anyExtendedKeyUsage -passout pass:changeit"
            subprocess.run([*export.split(), "-in", bundle, "-out", trusted.name], check=True)
            trust = f"-Djavax.net.ssl.trustStore={trusted.name} -Djavax.net.ssl.trustStorePassword=changeit"
            environment["MAVEN_OPTS"] = f"{trust} {os.environ.get('MAVEN_OPTS', '')}"
        command = [str(java_tools() / "bin/mvn"), "-q", "-B", *words]
        subprocess.run(command, env=environment, check=True, stdout=sys.stderr)


def jars(name: str = "kafka") -> Path:
    """The jars of tools/NAME/pom.xml, with Kafka's registry below them. They are fetched once."""
    home, pom = java_tools().parent, Path(__file__).with_name(name) / "pom.xml"
    folder = home / f"{name}-{hashlib.sha256(pom.read_bytes()).hexdigest()[:10]}"
    with open(home / "kafka.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
            maven("-f", str(pom), goal, "-DincludeScope=runtime", f"-DoutputDirectory={folder}")
            for archive in folder.glob("*.tar.gz"):
                with tarfile.open(archive) as registry:
                    registry.extractall(folder / "registry", filter="data")
                archive.unlink()
            (folder / ".complete").touch()
    return folder


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in sockets]


class JavaServer:
    """On loopback, in a temporary folder."""

    def __init__(self, port: int, command: list[str]) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="elek-java-"))
        self.port, self.command = port, command

    def start(self) -> None:
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, cwd=self.folder)
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            if self.process.poll() is not None:
                raise RuntimeError((self.folder / "log").read_text())
            time.sleep(0.05)

    def crash(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.crash()
        shutil.rmtree(self.folder)


class Broker(JavaServer):
    """One node in KRaft mode. At `secure_address` it wants TLS and the login elek / sesame."""

    def __init__(self, options: list[str] = QUICK_JAVA) -> None:
        plain, secure, controller = free_ports(3)
        self.java = java(*options, "-cp", f"{jars()}/*")
        super().__init__(plain, [*self.java, "kafka.Kafka", "server.properties"])
        self.address, self.secure_address = f"127.0.0.1:{self.port}", f"127.0.0.1:{secure}"
        self.certificate = self.folder / "certificate.pem"
        self.controller = f"127.0.0.1:{controller}"

    def __enter__(self) -> Self:
        request = (
            "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem "
            "-subj /CN=elek -addext subjectAltName=IP:127.0.0.1"
        )
        subprocess.run(request.split(), cwd=self.folder, check=True, capture_output=True)
        with open(self.folder / "key.pem", "a") as key:
            key.write(self.certificate.read_text())
        listeners = f"PLAINTEXT://{self.address},SASL_SSL://{self.secure_address}"
        login = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_elek="sesame";'
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{self.controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://{self.controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL",
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": "key.pem",
            "log.dirs": "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 500,
            "log.retention.ms": -1,  # tests send messages of long ago
            "log.cleaner.backoff.ms": 200,
            "log.cleaner.dedupe.buffer.size": 2**22,
        }
        (self.folder / "server.properties").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
        storage = (
            "kafka.tools.StorageTool format --cluster-id=ZWxlay10ZXN0cy0wMDAwMA --config server.properties"
        )
        subprocess.run([*self.java, *storage.split()], cwd=self.folder, check=True, capture_output=True)
        return super().__enter__()


class Registry(JavaServer):
    """Apicurio Registry, in memory, at its interface that is Confluent's."""

    def __init__(self) -> None:
        (port,) = free_ports(1)
        (jar,) = (jars() / "registry").glob("*-runner.jar")
        listen = ["-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={port}"]
        super().__init__(port, java(*QUICK_JAVA, *listen, "-jar", str(jar)))
        self.url = f"http://127.0.0.1:{port}/apis/ccompat/v6"


class IcebergCatalog(JavaServer):
    """Iceberg's own REST catalog. It keeps metadata in memory, and files in its folder `warehouse`."""

    def __init__(self) -> None:
        (port,) = free_ports(1)
        source = str(Path(__file__).with_name("iceberg") / "Catalog.java")
        super().__init__(port, java(*QUICK_JAVA, "-cp", f"{jars('iceberg')}/*", source, str(port)))
        self.command.append(f"file://{self.folder}/warehouse")
        self.url = f"http://127.0.0.1:{port}"


class Debezium(JavaServer):
    """One connector in Kafka Connect, which sends JSON with its schema."""

    def __init__(self, brokers: str, connector: dict[str, object], offsets: str = "offsets") -> None:
        (port,) = free_ports(1)
        main = ["org.apache.kafka.connect.cli.ConnectStandalone", "worker", "connector"]
        super().__init__(port, java(*QUICK_JAVA, "-cp", f"{jars('debezium')}/*", *main))
        worker = {
            "bootstrap.servers": brokers,
            "listeners": f"http://127.0.0.1:{port}",
            "key.converter": "org.apache.kafka.connect.json.JsonConverter",
            "value.converter": "org.apache.kafka.connect.json.JsonConverter",
            "value.converter.replace.null.with.default": "false",
            "offset.storage.file.filename": offsets,
            "offset.flush.interval.ms": "100",
            "plugin.discovery": "service_load",
        }
        for file, settings in ("worker", worker), ("connector", {"name": "app", **connector}):
            (self.folder / file).write_text("".join(f"{k}={v}\n" for k, v in settings.items()))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with Broker() as broker:
        addresses = dict.fromkeys(["BROKERS", "ELEK_TEST_KAFKA"], broker.address)
        sys.exit(subprocess.run(sys.argv[1:], env=os.environ | addresses).returncode)
