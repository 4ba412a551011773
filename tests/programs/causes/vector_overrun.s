; out_of_bounds_write on c64: a copy loop runs past its buffer into a jump vector.
.proc main
        ldx #0
copy:   lda message,x
        sta name,x ; GUILTY
        inx
        cpx #10 ; FIX: s/10/8/
        bne copy
wait:   lda $a2
        and #$3f
        bne wait
        jsr dispatch
        jmp wait
.endproc

.proc dispatch
        jmp (handler)
.endproc

.proc blink
        inc $d020
        rts
.endproc

        .data
message: .byte "commodor", $00, $c0
name:    .res 8
handler: .word blink
