; stack_imbalance on c64: an early exit skips a pull.
.proc main
loop:   jsr update
        jmp loop
.endproc

.proc update
        lda #$c0
        pha ; GUILTY
        lda $a2
        cmp #40
        bcs done ; FIX: s/bcs done/nop/
        pla
done:   rts
.endproc
