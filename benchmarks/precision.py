"""Peers run in 32 bits, as cabinsight does. OpenVINO takes bf16 where the processor has it."""


def use_32_bits():
    """For every model that this process compiles."""
    import openvino

    compile_model = openvino.Core.compile_model

    def in_32_bits(core, model, device_name=None, config=None):
        return compile_model(core, model, device_name, {**(config or {}), "INFERENCE_PRECISION_HINT": "f32"})

    openvino.Core.compile_model = in_32_bits
