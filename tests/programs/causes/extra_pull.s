; stack_imbalance on c64: a routine pulls more than it pushed.
.proc main
loop:   jsr frame
        jmp loop
.endproc

.proc frame
        jsr score
        rts
.endproc

.proc score
        pha
        inc $d020
        pla
        ldx $a2
        cpx #40
        bcc done
        pla ; GUILTY FIX: s/pla/nop/
done:   rts
.endproc
