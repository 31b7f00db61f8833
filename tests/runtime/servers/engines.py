"""Real servers on loopback. Each function yields the URL and the process, and keeps its files in `folder`."""

import contextlib
import http.client
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

from tests.runtime.servers.conversion import MODEL, write_gguf

_START_SECONDS = 600  # vLLM takes minutes on a busy CPU
_OFF_THE_NETWORK = {
    **dict.fromkeys(("VLLM_NO_USAGE_STATS", "VLLM_DO_NOT_TRACK", "OLLAMA_NO_CLOUD"), "1"),
    **dict.fromkeys(("VLLM_HOST_IP", "VLLM_LOOPBACK_IP"), "127.0.0.1"),
    "GLOO_SOCKET_IFNAME": "lo",
}


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def _is_ready(port, page):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as link, contextlib.suppress(OSError):
        link.request("GET", page)
        return link.getresponse().status == http.HTTPStatus.OK
    return False


@contextlib.contextmanager
def _serving(folder, command, port, page="/health", **variables):
    log, environment = Path(folder, "server.log"), os.environ | _OFF_THE_NETWORK | variables
    with (
        log.open("wb") as file,
        subprocess.Popen(command, stdout=file, stderr=file, env=environment, start_new_session=True) as process,
    ):
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _is_ready(port, page):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-4000:]
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1", process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _gguf(folder, name):
    model = Path(folder, "smol.gguf").resolve()
    if not model.exists():
        write_gguf(model, name)
    return model


def llama_server(folder, *options, name=MODEL):
    """It uses one thread."""
    port = _free_port()
    command = ["llama-server", "--model", _gguf(folder, name), "--host", "127.0.0.1", "--port", str(port), "--offline"]
    return _serving(folder, [*command, "--threads", "1", "--ctx-size", "4096", "--cache-ram", "512", *options], port)


@contextlib.contextmanager
def ollama_server(folder, name=MODEL, context=2048):
    """Its one model is made from the GGUF, and none is pulled."""
    port, recipe = _free_port(), Path(folder, "Modelfile")
    turns = "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
    settings = f"PARAMETER num_thread 1\nPARAMETER num_ctx {context}\nPARAMETER repeat_penalty 1\n"
    recipe.write_text(f'FROM {_gguf(folder, name)}\nTEMPLATE """{turns}"""\n{settings}')
    variables = {"OLLAMA_HOST": f"127.0.0.1:{port}", "HOME": str(Path(folder).resolve())}
    with _serving(folder, ["ollama", "serve"], port, "/api/version", **variables) as served:
        command = ["ollama", "create", "smol", "--file", recipe]
        subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
        yield served


def vllm_server(folder, *options, name=MODEL):
    """With grammarc's logits processor. GRAMMARC_VLLM names the Python of an environment with a build for CPUs."""
    port, python = _free_port(), os.environ["GRAMMARC_VLLM"]
    command = [python, "-m", "vllm.entrypoints.openai.api_server", "--model", name, "--enforce-eager"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--dtype", "float32", "--max-model-len", "2048"]
    command += ["--logits-processors", "grammarc_runtime.vllm.v1:Processor", *options]
    return _serving(folder, command, port, VLLM_CPU_KVCACHE_SPACE="2", VLLM_CPU_OMP_THREADS_BIND="nobind")
