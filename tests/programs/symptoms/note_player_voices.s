; hang on c64: a table in the zero page has grown into the system's clock, so each pass of a wait sets the clock back.
; After https://github.com/commanderx16/x16-rom/issues/144
JIFFY = $a2
VOICES = 12
table = $fb

.proc main
        lda #$97 ; GUILTY FIX: s/97/57/
        sta table
        lda #0
        sta table+1
        cli
next:   ldx notes
        lda tune,x
        sta $d401
        lda #3
        jsr hold
        inc notes
        lda notes
        cmp #4
        bne next
        jmp finished
.endproc

finished: jmp finished

; Lets A jiffies pass, and keeps the voices up to date meanwhile.
.proc hold
        pha
        jsr update_voices
        pla
        clc
        adc JIFFY
        sta due
again:  jsr update_voices
        lda JIFFY
        sec
        sbc due
        bmi again
        rts
.endproc

.proc update_voices
        ldy #VOICES-1
next:   lda levels,y
        sta (table),y
        dey
        bpl next
        rts
.endproc

notes:  .word 0
due:    .byte 0
tune:   .byte 17, 21, 25, 34
levels: .byte 15, 12, 9, 0, 0, 0, 0, 0, 0, 0, 0, 0
