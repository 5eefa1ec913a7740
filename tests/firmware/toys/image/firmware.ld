SECTIONS
{
    .text 0x00400000 : { *(.vectors) *(.text*) *(.rodata*) . = ALIGN(4); }
    data_image = .;
    .data 0x20000000 : AT(data_image) { data_start = .; *(.data*) . = ALIGN(4); data_end = .; }
}
