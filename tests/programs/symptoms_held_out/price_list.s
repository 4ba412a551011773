; total == 66 on c64: a number is ended with a temporary zero, and the exit for an overflow leaves that zero in the text.
; After https://github.com/X16Community/x16-rom/issues/247
.proc main
        ldx #0
check:  jsr value_at
        bcc fits
        inc rejected
fits:   inx
        cpx #20
        bne check
        ldx #0
sum:    jsr value_at
        bcs skip
        adc total
        sta total
skip:   lda list,x
        inx
        cmp #','
        beq sum
        jmp finished
.endproc

finished: jmp finished

; Reads the three digits at X and leaves X after them. Carry set: no room in a byte.
.proc value_at
        lda list+3,x
        sta kept
        lda #0
        sta list+3,x
        sta value
digit:  lda list,x
        beq good
        lda value
        cmp #25
        bcs large
        asl
        asl
        adc value
        asl
        adc list,x
        sec
        sbc #'0'
        sta value
        inx
        bne digit
good:   clc
mend:   lda kept
        sta list,x
        lda value
        rts
large:  inx
        rts ; GUILTY FIX: s/rts/jmp mend/
.endproc

total:  .word 0
value:  .byte 0
kept:   .byte 0
rejected: .byte 0
list:   .byte "012,007,950,030,017.", 0
