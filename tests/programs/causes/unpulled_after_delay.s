; stack_imbalance on c64: X and Y are saved, and long afterwards only one byte is pulled.
.proc main
        jsr move
        jmp main
.endproc

.proc move
        txa
        pha
        tya
        pha ; GUILTY FIX: s/pha/nop/
        ldx #0
outer:  ldy #20
inner:  dey
        bne inner
        dex
        bne outer
        pla
        tax
        rts
.endproc
