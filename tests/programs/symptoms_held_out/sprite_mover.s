; moves == 10240 on c64: the handler and the main loop call through one patched jump, and the handler does not put it back.
; After https://github.com/cc65/cc65/issues/499
irq_vector = $0314

.proc main
        sei
        lda irq_vector
        sta chain+1
        lda irq_vector+1
        sta chain+2
        lda #<frame
        sta irq_vector
        lda #>frame
        sta irq_vector+1
        cli
        ldy #0
next:   lda #<move_sprite
        ldx #>move_sprite
        jsr call
        dey
        bne next
        dec laps
        bne next
        jmp finished
.endproc

finished: jmp finished

call:   sta target+1
        stx target+2
        inc calls
        lda speed
target: jmp $ffff

.proc move_sprite
        clc
        adc $d000
        sta $d000
        inc moves
        bne done
        inc moves+1
done:   rts
.endproc

.proc play_note
        inc note
        lda note
        sta $d401
        rts
.endproc

frame:  lda #<play_note
        ldx #>play_note
        jsr call ; GUILTY FIX: s/call/play_note/
chain:  jmp $ffff

moves:  .word 0
laps:   .byte 40
speed:  .byte 1
calls:  .byte 0
note:   .byte 0
