; Known work: `outer` calls `inner` three times, and `guard` is spoilt in round 7.
.proc main
        lda #$0b                ; no screen, so that the VIC-II takes no cycles
        sta $d011
top:    lda $d012               ; that holds from the next frame on
        cmp #255
        bne top
        ldx #1
next:   jsr outer
        inx
        cpx #201
        bne next
        jmp finished
.endproc

.proc outer
        jsr inner
        jsr inner
        jsr inner
        lda #$60
        cpx #7
        bne store
        lda #$ba
store:  sta guard ; GUARD
        rts
.endproc

.proc inner
        inc table ; INNER
        rts
.endproc

.proc finished
        jmp finished
.endproc

        .data
guard:  .byte 0
table:  .byte 0
