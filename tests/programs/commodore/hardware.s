; Counts its own raster IRQs, NMIs and BRKs, and scans the keys and joysticks, with no KERNAL.

pointer = $fb

main:   sei
        lda #$7f
        sta $dc0d
        lda $dc0d
        lda #$35
        sta $01
        ldx #5
:       lda vectors,x
        sta $fffa,x
        dex
        bpl :-
        lda #$0b                ; no bad lines
        sta $d011
        lda #100
        sta $d012
        lda #1
        sta $d019
        sta $d01a
        cli
loop:   jsr scan
        lda breaks_wanted
        beq loop
        dec breaks_wanted
trap:   brk
        nop
        jmp loop

scan:   lda #>(decoy+2)         ; looks like a return address
        pha
        lda #<(decoy+2)
        pha
call:   jsr rows
        pla
        pla
        rts
decoy:  jsr timed

rows:   ldx #0
        lda #$fe
row:    sta $dc00
        ldy $dc01
        pha
        tya
keep:   sta matrix,x
        pla
        sec
        rol
        inx
        cpx #8
        bne row
        sta $dc00
        lda $dc01
        sta port1
        lda $dc00
        sta port2
        rts

timed:  ldy #100                ; 2 + 100 * 5 - 1 cycles
:       dey
        bne :-
timed_end:
        jmp timed_end

irq:    pha
        txa
        pha
        tsx
        lda $0103,x
        and #$10
        beq raster
        inc breaks
        bne leave
raster: inc irqs
        asl $d019
        lda matrix+7
        and #$10
        bne leave
        inc space_frames
leave:  pla
        tax
        pla
        rti

nmi:    inc nmis
        rti

vectors: .word nmi, main, irq
irqs:   .byte 0
nmis:   .byte 0
breaks: .byte 0
breaks_wanted: .byte 0
space_frames: .byte 0
matrix: .res 8, $ff
port1:  .byte 0
port2:  .byte 0
