"""What to do about a leak, by the component it passes through."""

_UNMASKED = (
    "The value itself differs between the classes. Mask it; if it should be masked already, two shares were "
    "combined here or a mask was used twice."
)
_PUBLIC = (
    "Only public inputs reach this value, so it reveals no secret. Share the input too, exclude the region "
    "with that reason, or use plan key."
)
ONE_WORD = (
    "Keep related shares, and values under the same mask, in different words. The variance of this word's weight "
    "depends on the secret."
)
_ONE_STORE = "Keep shares of one value out of a single STRD, STM or PUSH."
_IN_C = "C cannot control this, but `leakbench repair` can."
TRANSITION = (
    "Each value here is masked, but related ones follow each other in a register or on a bus. "
    "`leakbench repair` puts wipes between them."
)
BY_BLAME = {
    "source": "The code itself joins shares, or uses a mask twice. No wipe mends that: change the gadget.",
    "compiler": "The compiler regrouped the terms, since the value is masked at -O0. Put `lb_barrier` of "
    "leakbench_masking.h around each product and each partial sum.",
    "input": "The secret lies unmasked in memory already. Share it outside the trace, with fresh masks.",
    "unknown": _UNMASKED,
}
_TRANSITIONS = {
    "port_a": "The first operand replaces a related one on ALU port A. Reorder the two instructions, or put "
    "one between them whose first operand is unrelated; a NOP does not drive the port.",
    "port_b": "The second operand, or stored word, replaces a related one on port B. Put an instruction with an "
    "unrelated register as second operand between the two; an immediate does not drive the port. "
    f"{_ONE_STORE}",
    "result_bus": "The result follows a related one on the result bus. Compute something unrelated between the "
    "two; loads, stores and compares leave that bus alone.",
    "register_overwrite": "The register still holds a related value. Use another register, or clear this one first.",
    "store_bus": "The word follows a related one on the store bus. Store an unrelated word between the two. "
    f"{_ONE_STORE}",
    "load_bus": "The word follows a related one on the load bus. Load an unrelated word between the two, and "
    "keep shares of one value out of a single LDRD, LDM or POP.",
    "memory_cell": "The memory word still holds a related value. Store elsewhere, or clear the word first; mind "
    "stack slots that the compiler reuses.",
    "shared_bus": "A load and a store of related words follow each other on the memory bus. Move an unrelated "
    "word between the two.",
    "compare": "A compare or test computes its result like any operation. Never compare related shares; and put an "
    "unrelated operation between it and a related result.",
    "flags": "The flags hold a secret bit, or follow related ones. Set them from public values in between, or use "
    "instructions that set none.",
    "shifter": "The shifter's output follows a related one. Shift an unrelated value between the two.",
}


def remedy(component: str, *, masked: bool, secret: bool, file: str = "") -> str:
    """Return advice in words."""
    if not secret:
        return _PUBLIC
    if not masked:
        return "This build has no masking, so every secret value leaks. Use a masked build; reordering will not do."
    if component not in _TRANSITIONS:
        return _UNMASKED
    return f"{_TRANSITIONS[component]} {_IN_C}" if file.endswith(".c") else _TRANSITIONS[component]
