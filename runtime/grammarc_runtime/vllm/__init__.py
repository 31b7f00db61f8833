"""A logits processor for vLLM, for each of its model runners: `v1.Processor` and `v2.Processor`.

Start the server with `--logits-processors grammarc_runtime.vllm.v2:Processor`. A request's spec comes from
`vllm_xargs`.
"""
