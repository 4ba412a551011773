; Healthy: counts for ever, with the KERNAL's timer interrupt ticking.

.proc main
        lda #0
loop:   jsr count ; LOOP
        jmp loop
.endproc

.proc count
        jsr next_value ; CALL
        stx counter ; STORE
        rts
.endproc

.proc next_value
        ldx counter ; INNER
        inx
        rts
.endproc

        .data
counter:  .dword 0
greeting: .byte $68, $65, $6c, $6c, $6f, 0
