/* One layout for all cross-compiled boards. The builder defines hal_flash_start, hal_ram_start and
   hal_ram_bytes from board.toml, and checks the sizes itself so that it can say by how much a build misses. */
ENTRY(hal_reset)

MEMORY
{
    FLASH (rx) : ORIGIN = hal_flash_start, LENGTH = 16M
    RAM (rw) : ORIGIN = hal_ram_start, LENGTH = 128M
}

/* Named, so that no two segments share a page with different permissions when Linux loads the image. */
PHDRS
{
    code PT_LOAD FLAGS(5);
    variables PT_LOAD FLAGS(6);
}

SECTIONS
{
    .text : {
        KEEP(*(.vectors))
        *(.text .text.*)
    } > FLASH :code

    .rodata : ALIGN(4) {
        *(.rodata .rodata.* .srodata .srodata.* .data.rel.ro .data.rel.ro.* .got)
        . = ALIGN(4);
        hal_constructors_start = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
        hal_constructors_end = .;
    } > FLASH

    .data : ALIGN(8) {
        hal_data_start = .;
        *(.data .data.* .sdata .sdata.* .ramfunc .ramfunc.*)
        . = ALIGN(4);
        hal_data_end = .;
    } > RAM AT > FLASH :variables
    hal_data_image = LOADADDR(.data);

    .bss (NOLOAD) : ALIGN(4) {
        hal_bss_start = .;
        *(.bss .bss.* .sbss .sbss.* COMMON)
        . = ALIGN(8);
        hal_bss_end = .;
    } > RAM

    /* A section, so that an operating system's loader maps it too. */
    .arena (NOLOAD) : {
        hal_arena_start = .;
        . = MAX(., ABSOLUTE(hal_ram_start + hal_ram_bytes));
    } > RAM
    hal_arena_end = hal_ram_start + hal_ram_bytes;

    /DISCARD/ : { *(.ARM.exidx .ARM.exidx.* .ARM.extab .ARM.extab.* .eh_frame .note.*) }
}
