; interrupt_clobber on c64: the handler borrows the main loop's jump pointer.
pointer = $fb

.proc main
        sei
        lda #<irq
        sta $0314
        lda #>irq
        sta $0315
        cli
loop:   lda #<blink
        sta pointer
        lda #>blink
        sta pointer+1
        ldx #20
delay:  dex
        bne delay
        jsr call
        jmp loop
call:   jmp (pointer)
.endproc

.proc blink
        inc $d020
        rts
.endproc

.proc irq
        lda page
        sta pointer+1 ; GUILTY FIX: s/pointer.1/$fe/
        jmp $ea31
.endproc

        .data
page:   .byte $c0
