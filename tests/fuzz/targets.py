"""Every parser that is fuzzed, by name."""

from tests.fuzz import image_targets, link_targets, result_targets, text_targets, trace_targets

TARGETS = trace_targets.TARGETS | text_targets.TARGETS | link_targets.TARGETS | image_targets.TARGETS
TARGETS |= result_targets.TARGETS
